#pragma once

#include "test/e2e/harness/controller.hpp"
#include "test/e2e/harness/namespace.hpp"

namespace claimkeeper::e2e {

inline constexpr const char* kNoGrace = "--grace-period=0";

struct Install {
  // For helm's --set, such as "podgc.enabled=true". They decide the rights only: flags are the test's to
  // give.
  Strings values;
  // The chart's default of all namespaces. The provisioner still keeps other scenarios' claims out of scope.
  bool cluster_wide = false;
};

// One test case's part of the shared cluster: a namespace, a provisioner, and a service account with the
// roles that the chart grants. The binary runs as that account, limited to that namespace and provisioner.
class Scenario : public Namespace {
 public:
  explicit Scenario(Install install = {});

  std::string provisioner() const { return name() + ".test/disk"; }
  // Returns the class's name, which starts with the namespace's. `extra` is a merge patch as JSON text.
  std::string create_class(const Keys& annotations = {}, const std::string& extra = "{}");

  const std::string& kubeconfig() const { return kubeconfig_; }
  // KUBECONFIG, NAMESPACES and PROVISIONERS.
  Strings environment() const;

  Controller start(const Strings& flags = {}, Await await = Await::Ready) const;
  Outcome claimkeeper(const Strings& arguments) const;
  // As the administrator, for what the chart's roles do not cover.
  Outcome claimkeeper_as_admin(const Strings& arguments) const;
  // These throw unless the exit status is 0.
  std::string sweep(const Strings& flags = {}) const;
  Json plan(const Strings& flags = {}) const;

  // The claim's entry in `plan -o json`. Null if there is none.
  Json planned(const std::string& claim, const Strings& flags = {}) const;
  // Until `plan` gives each claim that reason.
  void await_reasons(const Keys& reason_by_claim, const Strings& flags = {}) const;

  // The service account's requests so far, and of those the writes that it tried, but for the Lease, each
  // such as "delete persistentvolumeclaims data-db-1".
  std::vector<AuditedRequest> requests() const;
  Strings writes() const;

  // Runs and deletes an opted-in set named canary-N, and waits until its claim is deleted. After that the
  // controller has seen all earlier changes to sets, pods and claims, and is known to be deleting.
  void run_canary();

 private:
  void grant_chart_roles() const;
  void write_kubeconfig();
  std::string result_of(const Strings& arguments) const;

  Install install_;
  std::string kubeconfig_;
  int classes_ = 0;
  int canaries_ = 0;
};

}  // namespace claimkeeper::e2e

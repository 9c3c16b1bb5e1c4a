#pragma once

#include "test/e2e/harness/cluster.hpp"
#include "test/e2e/harness/objects.hpp"

namespace claimkeeper::e2e {

// A new namespace with a name of its own, and what an administrator does in it. Kinds without a namespace
// work too. Nothing is cleaned up: the cluster is thrown away.
class Namespace {
 public:
  Namespace();

  const std::string& name() const { return name_; }
  // The collection's, if `name` is empty.
  std::string path(const Kind& kind, const std::string& name = "") const;

  // Null if there is none.
  Json get(const Kind& kind, const std::string& name) const;
  bool exists(const Kind& kind, const std::string& name) const { return !get(kind, name).is_null(); }
  std::string uid(const Kind& kind, const std::string& name) const;
  std::vector<Json> list(const Kind& kind) const;
  // Sorted.
  Strings names(const Kind& kind) const;

  Json create(const Kind& kind, const Json& object) const;
  Json create_claim(const ClaimSpec& claim) const { return create(kClaims, manifest(claim)); }
  Json create_pod(const PodSpec& pod) const { return create(kPods, manifest(pod)); }
  Json create_set(const SetSpec& set) const { return create(kSets, manifest(set)); }
  // Creates them, and waits until all their pods run.
  void run_sets(const std::vector<SetSpec>& sets) const;
  void run_set(const SetSpec& set) const { run_sets({set}); }

  // `merge_patch` is JSON text.
  Json patch(const Kind& kind, const std::string& name, const std::string& merge_patch) const;
  // A null value removes the key.
  void annotate(const Kind& kind, const std::string& name, const std::string& key, const Json& value) const;
  void label(const Kind& kind, const std::string& name, const std::string& key, const Json& value) const;
  void scale(const std::string& set, int replicas) const;
  void remove(const Kind& kind, const std::string& name, Cascade cascade = Cascade::Background) const;

  // Until the set has as many pods as it asks for, all current and ready.
  void await_rollout(const std::string& set) const;
  void await_phase(const Kind& kind, const std::string& name, const std::string& phase) const;
  void await_gone(const Kind& kind, const Strings& names) const;
  // Waits until the claim is Bound.
  std::string volume_of(const std::string& claim) const;
  // Until both the object and its folder are gone.
  void await_volume_gone(const std::string& volume) const;

  // claimkeeper's Events about the object of that name, oldest first.
  std::vector<Json> events(const std::string& object) const;
  Strings event_reasons(const std::string& object) const;
  // The first with that reason.
  Json await_event(const std::string& object, const std::string& reason) const;

 private:
  std::string name_;
};

}  // namespace claimkeeper::e2e

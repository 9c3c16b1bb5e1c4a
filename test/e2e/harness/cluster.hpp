#pragma once

#include "test/e2e/harness/api.hpp"
#include "test/e2e/harness/process.hpp"

// The cluster that all test cases share, as its administrator. CTest starts one. By hand:
//
//   hack/cluster up DIR
//   E2E_CLUSTER=DIR [CLAIMKEEPER=BINARY] build/test/e2e/e2e_tests "NAME OF A CASE"
namespace claimkeeper::e2e {

std::string source_path(const std::string& relative);
std::string claimkeeper_binary();
// A field of the cluster's cluster.json: server, ca, kubeconfig, auditLog, volumes.
std::string cluster_info(std::string_view field);

Api& admin();
// These return standard output, and throw unless the exit status is 0.
std::string kubectl(const Strings& arguments, const std::string& input = "");
std::string helm(const Strings& arguments);
// A line as someone would paste it, with kubectl and claimkeeper on the PATH.
std::string shell(const std::string& line);

// Writes a file that goes away with the cluster, and returns its path.
std::string write_scratch_file(const std::string& name, const std::string& content);
// Where the stand-in provisioner keeps a volume's data.
std::string volume_folder(const std::string& volume);

struct AuditedRequest {
  std::string verb;
  // With any subresource: "persistentdisks/status".
  std::string resource;
  std::string name;
  int status = 0;
};
// Oldest first.
std::vector<AuditedRequest> requests_by(const std::string& user);

}  // namespace claimkeeper::e2e

#pragma once

#include "controller/claims/judge.hpp"
#include "controller/cli/session.hpp"
#include "controller/volumes/rules.hpp"

namespace claimkeeper::cli {

struct ClaimRow {
  Ptr<kube::Claim> claim;
  claims::Verdict verdict;
  // For a claim in its grace period: the verdict at its end, if nothing changes.
  std::optional<claims::Verdict> after_grace;
};

struct VolumeRow {
  Ptr<kube::Volume> volume;
  volumes::Verdict verdict;
};

// What a sweep would do now.
struct Plan {
  WallTime now;
  std::vector<ClaimRow> claims;
  std::vector<VolumeRow> volumes;
  std::vector<podgc::Victim> pods;
};

// Everything that any row of the decision table reads.
struct Survey {
  Task<> load(Session& session, ManagerOptions options);
  ClaimRow judge(const Ptr<kube::Claim>& claim, const claims::Judge& judge, const Settings& settings) const;

  Cluster cluster;
  claims::References references;
};

void print_tables(const Plan& plan, const Invocation& invocation);
void print_json(const Plan& plan, const Invocation& invocation);

}  // namespace claimkeeper::cli

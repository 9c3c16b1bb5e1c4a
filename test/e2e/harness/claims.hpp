#pragma once

#include "kube/base/time.hpp"
#include "test/e2e/harness/scenario.hpp"

// What tests of the claim controller share.
namespace claimkeeper::e2e {

inline constexpr const char* kRecord = "claimkeeper.io/record";
inline constexpr const char* kWhenScaled = "claimkeeper.io/when-scaled";
inline constexpr const char* kWhenDeleted = "claimkeeper.io/when-deleted";
inline constexpr const char* kGracePeriod = "claimkeeper.io/grace-period";
inline constexpr const char* kKeep = "claimkeeper.io/keep";
inline constexpr const char* kPaused = "claimkeeper.io/paused";
// The stand-in kubelet leaves out that step: schedule, start or termination.
inline constexpr const char* kHold = "stand-in.test/hold";

// As a SetSpec's `extra`.
inline constexpr const char* kParallel = R"({"spec": {"podManagementPolicy": "Parallel"}})";

// Runs the sets, scales each to one replica, and waits until the other pods are gone.
void leave_claims_behind(const Namespace& ns, const std::vector<SetSpec>& sets);
// A Deployment, DaemonSet, Job or CronJob, whose pod template names the claim.
Json create_workload(const Namespace& ns, const Kind& kind, const std::string& name, const std::string& claim,
                     const std::string& extra = "{}");
inline constexpr Kind kDeployments{"apps/v1", "deployments"};
inline constexpr Kind kDaemonSets{"apps/v1", "daemonsets"};
inline constexpr Kind kJobs{"batch/v1", "jobs"};
inline constexpr Kind kCronJobs{"batch/v1", "cronjobs"};

Json await_record(const Namespace& ns, const std::string& claim);
// Moves the start of a running grace clock back, in place of waiting that long.
void age_grace_clock(const Namespace& ns, const std::string& claim, Duration age);

// Canaries left out.
Strings writes_in_situation(const Scenario& scenario);
Strings writes_to(const Scenario& scenario, const std::string& object);

// Throws unless each claim goes with that reason in its Event, and no other claim was ever sent a delete.
void expect_deleted(const Scenario& scenario, const Keys& reason_by_claim);
// The same, once the running controller has shown with a canary that it has caught up.
void expect_deleted_after_canary(Scenario& scenario, const Keys& reason_by_claim);

}  // namespace claimkeeper::e2e

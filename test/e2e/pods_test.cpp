#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "kube/base/text.hpp"
#include "test/e2e/harness/claims.hpp"
#include "test/e2e/harness/clock.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {
namespace {

constexpr const char* kPodsOnly = "--controllers=podgc";
constexpr const char* kDeleteAll = "--delete-all-terminated-pods";
constexpr const char* kGateOn = "--feature-gates=PodGCDeleteAllTerminatedPods=true";
constexpr const char* kGateOff = "--feature-gates=PodGCDeleteAllTerminatedPods=false";
constexpr const char* kOutcome = "stand-in.test/outcome";
constexpr const char* kDeletedTotal = "claimkeeper_pods_deleted_total";
const Strings kCollectAll{kPodsOnly, kDeleteAll, kGateOn};

std::string run_then_sweep() {
  return GENERATE("run", "sweep");
}

std::string threshold(int count) {
  return fmt::format("--terminated-pod-gc-threshold={}", count);
}

Json in_phase(const std::string& phase) {
  return Json::object({{"phase", phase}});
}

Json succeeded_at(WallTime time) {
  Json container = Json::object({{"name", "main"}});
  container.at("state").at("terminated") =
      Json::object({{"exitCode", 0}, {"finishedAt", format_rfc3339(time)}});
  return Json::object({{"phase", "Succeeded"}, {"containerStatuses", Json::array({container})}});
}

// A scenario whose account may delete pods.
class Pods : public Scenario {
 public:
  explicit Pods(Strings values = {"podgc.enabled=true", "claims.enabled=false"})
      : Scenario({.values = std::move(values)}) {}

  // The test plays this pod's kubelet.
  void add(PodSpec pod, const Json& status = in_phase("Succeeded")) const {
    pod.annotations.emplace_back("stand-in.test/ignore", "true");
    create_pod(pod);
    admin().patch(path(kPods, pod.name + "/status"), Json::object({{"status", status}}));
  }

  void await_pods(const Strings& expected) const {
    eventually_equals(
        "the pods", [this] { return join(names(kPods), " "); }, join(expected, " "));
  }

  // Sweeps once, or runs until only `left` are left. Returns the log.
  std::string collect(const std::string& command, const Strings& flags, const Strings& left) const {
    INFO(command << " " << join(flags, " "));
    std::string log;
    if (command == "run") {
      const std::size_t before = names(kPods).size();
      const Controller controller = start(concat({kPodsOnly}, flags));
      await_pods(left);
      controller.await_metric(kDeletedTotal, static_cast<double>(before - left.size()));
      log = controller.log();
    } else {
      const Outcome outcome = claimkeeper(concat({command, kPodsOnly}, flags));
      CHECK(outcome.status == 0);
      log = outcome.err;
    }
    REQUIRE(names(kPods) == left);
    return log;
  }

  void await_deletion_refused(const std::string& pod, int status) const {
    eventually(fmt::format("a {} for deleting {}", status, pod), [&] {
      return std::ranges::any_of(requests(), [&](const AuditedRequest& request) {
        return request.verb == "delete" && request.name == pod && request.status == status;
      });
    });
  }

  Json create_job(const std::string& job, const std::string& spec, const Keys& pod_annotations = {}) const {
    Json object = Json::object({{"metadata", metadata(job)}, {"spec", Json::parse(spec)}});
    object.at("spec").at("template") =
        manifest(PodSpec{.annotations = pod_annotations, .extra = R"({"spec": {"restartPolicy": "Never"}})"});
    return create(kJobs, object);
  }

  // None unless the Job has that condition. Kubernetes 1.29 gives Complete an empty reason.
  std::optional<std::string> job_reason(const std::string& job, const std::string& type) const {
    const Json object = get(kJobs, job);
    for (const Json& condition : object["status"]["conditions"].items()) {
      if (condition["type"].text() == type && condition["status"].text() == "True") {
        return condition["reason"].text();
      }
    }
    return std::nullopt;
  }
};

}  // namespace

TEST_CASE("pods: all go only with both the gate and the flag, and no longer once the gate is off") {
  const std::string command = run_then_sweep();
  const Pods s;
  s.add({.name = "running"}, in_phase("Running"));
  s.add({.name = "waiting"}, in_phase("Pending"));
  struct Round {
    Strings flags;
    bool deletes_all = false;
    bool warns = false;
  };
  int made = 0;
  for (const Round& round :
       {Round{}, Round{{kGateOn}}, Round{{kDeleteAll}, false, true}, Round{{kGateOn, kDeleteAll}, true},
        Round{{kGateOff, kDeleteAll}, false, true}}) {
    s.add({.name = fmt::format("done-{}", made++)}, in_phase("Failed"));
    const std::string newest = fmt::format("done-{}", made++);
    s.add({.name = newest});
    const Strings left = concat(round.deletes_all ? Strings{} : Strings{newest}, {"running", "waiting"});
    const std::string log = s.collect(command, concat({threshold(1)}, round.flags), left);
    CHECK((log.find("has no effect without") != std::string::npos) == round.warns);
  }
}

TEST_CASE("pods: beyond the threshold the evicted go first and then the oldest") {
  const std::string command = run_then_sweep();
  const Pods s;
  // Neither the names nor the finish times give the order away.
  s.add({.name = "z-old"}, succeeded_at(wall_now()));
  const WallTime next_second = std::chrono::ceil<std::chrono::seconds>(wall_now());
  eventually("a later creation time", [&] { return wall_now() > next_second; });
  s.add({.name = "a-new"}, succeeded_at(wall_now() - 1h));
  s.add({.name = "m-evicted"}, Json::object({{"phase", "Failed"}, {"reason", "Evicted"}}));

  for (const Strings& flags : {Strings{}, {threshold(3)}, {threshold(0)}, {threshold(-1)}}) {
    CHECK(s.plan(concat({kPodsOnly}, flags))["pods"].dump() == "[]");
  }
  s.collect(command, {threshold(2)}, {"a-new", "z-old"});
  s.collect(command, {threshold(1)}, {"a-new"});
}

TEST_CASE("pods: kept pods and those that their Job has not counted are spared but count") {
  const std::string command = run_then_sweep();
  const Pods s;
  // The Job controller neither counts nor lets go of a pod outside the selector of a terminating Job.
  const Json job = s.create_job("stuck", R"({"suspend": true})");
  s.patch(kJobs, "stuck", R"({"metadata": {"finalizers": ["e2e.test/hold"]}})");
  s.remove(kJobs, "stuck");
  s.add({.name = "a-kept", .labels = {{kKeep, "true"}}});
  s.add({.name = "b-kept", .annotations = {{kKeep, "for the post-mortem"}}});
  s.add({.name = "c-uncounted",
         .extra = fmt::format(R"({{"metadata": {{"finalizers": ["batch.kubernetes.io/job-tracking"],
             "ownerReferences": [{{"apiVersion": "batch/v1", "kind": "Job", "name": "stuck", "uid": "{}",
                                   "controller": true}}]}}}})",
                              job["metadata"]["uid"].text())});
  s.add({.name = "d-plain", .labels = {{kKeep, "false"}}});
  s.add({.name = "e-plain"});

  s.collect(command, {threshold(4)}, {"a-kept", "b-kept", "c-uncounted", "e-plain"});
  s.collect(command, {kDeleteAll, kGateOn}, {"a-kept", "b-kept", "c-uncounted"});
  CHECK(s.get(kPods, "c-uncounted")["metadata"]["deletionTimestamp"].is_null());
}

TEST_CASE("pods: the minimum and maximum age count from the finish") {
  const std::string command = run_then_sweep();
  const Pods s;
  s.add({.name = "a-just-now"}, succeeded_at(wall_now()));
  for (const int hours : {2, 4, 6}) {
    s.add({.name = fmt::format("hours-{}", hours)}, succeeded_at(wall_now() - hours * 1h));
  }

  s.collect(command, {"--terminated-pod-max-age=5h"}, {"a-just-now", "hours-2", "hours-4"});
  s.collect(command, {"--terminated-pod-max-age=1h", "--terminated-pod-min-age=3h"},
            {"a-just-now", "hours-2"});
  s.collect(command, {threshold(1), "--terminated-pod-min-age=1h"}, {"a-just-now"});
}

TEST_CASE("pods: run deletes a pod when it comes of age, with no event to prompt it") {
  const Strings flags = GENERATE(Strings{kPodsOnly, "--terminated-pod-max-age=2s"},
                                 concat(kCollectAll, {"--terminated-pod-min-age=2s"}));
  const Pods s;
  const Controller controller = s.start(flags);
  const WallTime finished = std::chrono::floor<std::chrono::seconds>(wall_now());
  s.add({.name = "done"}, succeeded_at(finished));
  s.await_pods({});
  CHECK(wall_now() >= finished + 2s);
}

TEST_CASE("pods: the manual's selector protects Argo Workflows and Tekton, whose pods do not count") {
  const std::string command = run_then_sweep();
  const Pods s;
  s.add({.name = "argo-read", .labels = {{"workflows.argoproj.io/completed", "true"}}});
  s.add({.name = "argo-unread", .labels = {{"workflows.argoproj.io/completed", "false"}}});
  s.add({.name = "plain"});
  s.add({.name = "tekton", .labels = {{"tekton.dev/taskRun", "build"}}});

  const std::string selector =
      "--terminated-pod-selector=workflows.argoproj.io/completed!=false,!tekton.dev/taskRun";
  s.collect(command, {selector, threshold(1)}, {"argo-unread", "plain", "tekton"});
  s.collect(command, {selector, kDeleteAll, kGateOn}, {"argo-unread", "tekton"});
}

TEST_CASE("pods: a pod made again under the same name is not deleted in the old one's place") {
  const std::string command = run_then_sweep();
  const Pods s;
  for (int i = 0; i < 6; ++i) s.add({.name = fmt::format("done-{}", i)});
  s.add({.name = "reused"});

  // All are chosen at once, and the rate limit then holds up the last deletion.
  const Strings flags =
      concat(kCollectAll, {"--kube-api-qps=2", "--kube-api-burst=1", "--leader-election=false"});
  const auto replace_meanwhile = [&s](auto& process) {
    s.await_gone(kPods, {"done-0"});
    process.signal(SIGSTOP);
    s.remove(kPods, "reused");
    s.add({.name = "reused"}, in_phase("Running"));
    process.signal(SIGCONT);
    s.await_deletion_refused("reused", 409);
    s.await_pods({"reused"});
  };
  if (command == "run") {
    Controller controller = s.start(flags, Await::Listening);
    replace_meanwhile(controller);
    admin().patch(s.path(kPods, "reused/status"), Json::object({{"status", in_phase("Succeeded")}}));
    s.await_pods({});
  } else {
    Process sweep({concat({claimkeeper_binary(), command}, flags), s.environment()});
    replace_meanwhile(sweep);
    const Outcome outcome = sweep.wait();
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out, ContainsSubstring("Deleted 6 terminated pods."));
    CHECK_THAT(outcome.err, !ContainsSubstring("runtime error:"));
  }
}

TEST_CASE("pods: a Job runs exactly as many pods as it has completions while all are deleted") {
  const Pods s;
  const Controller controller = s.start(kCollectAll);
  s.create_job("batch", R"({"completions": 20, "parallelism": 5})", {{kOutcome, "Succeeded"}});

  eventually("the Job's completion", [&] { return s.job_reason("batch", "Complete").has_value(); });
  s.await_pods({});
  // Nobody else deletes pods, so this is how many there were.
  controller.await_metric(kDeletedTotal, 20);
  const Json status = s.get(kJobs, "batch")["status"];
  CHECK(status["succeeded"].integer() == 20);
  CHECK(status["failed"].integer() == 0);
}

TEST_CASE("pods: a Job's deleted failures still count toward its backoffLimit") {
  const Pods s;
  const Controller controller = s.start(kCollectAll);
  s.create_job("flaky", R"({"completions": 2, "parallelism": 2, "backoffLimit": 1})");
  Strings pods;
  eventually("the Job's pods", [&] { return (pods = s.names(kPods)).size() == 2; });

  s.annotate(kPods, pods[0], kOutcome, "Failed");
  s.await_gone(kPods, {pods[0]});
  eventually("the first failure", [&] { return s.get(kJobs, "flaky")["status"]["failed"].integer() == 1; });
  CHECK_FALSE(s.job_reason("flaky", "Failed").has_value());

  s.annotate(kPods, pods[1], kOutcome, "Failed");
  eventually_equals(
      "the Job's failure", [&] { return s.job_reason("flaky", "Failed").value_or(""); },
      "BackoffLimitExceeded");
  s.await_pods({});
}

TEST_CASE("pods: a finished pod that pins a dangling claim is collected, and then the claim goes") {
  const std::string command = run_then_sweep();
  Pods s({"podgc.enabled=true"});
  s.run_set({.name = "db", .storage_class = s.create_class(kOptIn), .replicas = 2});
  const std::string volume = s.volume_of("data-db-1");
  s.create_pod({.name = "backup", .claims = {"data-db-1"}, .annotations = {{kOutcome, "Succeeded"}}});
  s.await_phase(kPods, "backup", "Succeeded");
  s.scale("db", 1);
  s.await_pods({"backup", "db-0"});

  const Strings flags{"--controllers=claims,podgc", kDeleteAll, kGateOn, kNoGrace};
  CHECK(s.planned("data-db-1", {kNoGrace})["reason"].text() == "InUse");
  CHECK(s.planned("data-db-1", flags)["reason"].text() == "ScaledDown");
  std::optional<Controller> controller;
  if (command == "run") {
    controller.emplace(flags, s.environment());
  } else {
    s.sweep(flags);
  }
  s.await_volume_gone(volume);
  CHECK(s.names(kPods) == Strings{"db-0"});
  CHECK(s.names(kClaims) == Strings{"data-db-0"});
}

TEST_CASE("pods: collecting the finished pod of an orphaned set does not cost its claim") {
  const std::string command = run_then_sweep();
  Pods s({"podgc.enabled=true"});
  const std::string storage_class = s.create_class(kOptIn);
  s.run_sets({{.name = "db", .storage_class = storage_class, .replicas = 1},
              {.name = "gone", .storage_class = storage_class, .replicas = 1}});
  s.sweep();
  s.remove(kSets, "db", Cascade::Orphan);
  s.remove(kSets, "gone");
  s.await_gone(kSets, {"db", "gone"});
  s.annotate(kPods, "db-0", kOutcome, "Failed");
  s.await_phase(kPods, "db-0", "Failed");
  s.await_pods({"db-0"});

  const Strings flags{"--controllers=claims,podgc", kDeleteAll, kGateOn, kNoGrace};
  std::optional<Controller> controller;
  if (command == "run") {
    controller.emplace(flags, s.environment());
  } else {
    s.sweep(flags);
    s.sweep(flags);
  }
  s.await_pods({});
  s.await_gone(kClaims, {"data-gone-0"});
  CHECK(s.planned("data-db-0", flags)["reason"].text() == "Orphaned");
}

TEST_CASE("pods: plan and dry runs name what a sweep then deletes, and write nothing") {
  const Pods s;
  const WallTime ended = wall_now() - 2h;
  const Json condition = Json::object(
      {{"type", "Ready"}, {"status", "False"}, {"lastTransitionTime", format_rfc3339(ended + 10min)}});
  const Json conditions = Json::object({{"conditions", Json::array({condition})}});
  s.add({.name = "by-condition"}, merged(in_phase("Failed"), conditions));
  s.add({.name = "by-container"}, merged(succeeded_at(ended), conditions));
  s.add({.name = "evicted"}, Json::object({{"phase", "Failed"}, {"reason", "Evicted"}}));
  s.add({.name = "spared"});
  const Strings flags{kPodsOnly, threshold(1), "--terminated-pod-max-age=1h"};

  const Json plan = s.plan(flags);
  Strings rows;
  for (const Json& pod : plan["pods"].items()) {
    rows.push_back(join(
        {pod["name"].text(), pod["status"].text(), pod["reason"].text(), pod["finishedAt"].text()}, " "));
  }
  CHECK(rows == Strings{"by-condition Failed MaxAge " + format_rfc3339(ended + 10min),
                        "by-container Succeeded MaxAge " + format_rfc3339(ended),
                        "evicted Evicted OverThreshold " +
                            s.get(kPods, "evicted")["metadata"]["creationTimestamp"].text()});
  CHECK_THAT(s.claimkeeper(concat({"plan"}, flags)).out,
             ContainsSubstring("by-container") && ContainsSubstring("To delete now: 3 terminated pods."));
  CHECK_THAT(s.sweep(concat(flags, {"--dry-run"})),
             ContainsSubstring("would delete pod " + s.name() + "/evicted") &&
                 ContainsSubstring("Would delete 3 terminated pods."));
  {
    Controller controller = s.start(concat(flags, {"--dry-run"}));
    controller.await_log("dry run: would delete pod");
    controller.await_log("evicted");
    CHECK(controller.metric(kDeletedTotal) == 0);
  }
  CHECK(s.writes().empty());
  CHECK(s.names(kPods).size() == 4);

  CHECK_THAT(s.sweep(flags), ContainsSubstring("deleted pod " + s.name() + "/evicted") &&
                                 ContainsSubstring("Deleted 3 terminated pods."));
  CHECK(s.names(kPods) == Strings{"spared"});
  s.start(flags).await_metric("claimkeeper_terminated_pods", 1);
}

TEST_CASE("pods: without podgc in the chart or among the controllers no pod is deleted") {
  Pods s(Strings{});
  s.add({.name = "done"});
  s.sweep({kDeleteAll, kGateOn});
  CHECK(s.writes().empty());

  const Controller controller = s.start({"--controllers=claims,podgc", kDeleteAll, kGateOn});
  s.await_deletion_refused("done", 403);
  s.run_canary();
  const Outcome outcome = s.claimkeeper(concat({"sweep", "--leader-election=false"}, kCollectAll));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("forbidden"));
  CHECK(s.names(kPods) == Strings{"done"});
}

TEST_CASE("pods: a bad selector, gate, duration or threshold exits 2 and is named") {
  const Pods s;
  const Keys causes{{"--terminated-pod-selector=app in (a", "closing parenthesis"},
                    {"--feature-gates=PodGCEverything=true", "PodGCEverything"},
                    {"--feature-gates=PodGCDeleteAllTerminatedPods=maybe", "maybe"},
                    {"--terminated-pod-min-age=soon", "soon"},
                    {"--terminated-pod-max-age=-1h", "-1h"},
                    {"--terminated-pod-gc-threshold=many", "many"}};
  for (const char* command : {"run", "sweep", "plan"}) {
    for (const auto& [argument, cause] : causes) {
      const std::string flag = argument.substr(0, argument.find('='));
      const Outcome outcome = s.claimkeeper({command, kPodsOnly, argument});
      CHECK(outcome.status == 2);
      CHECK_THAT(outcome.err, ContainsSubstring(flag) && ContainsSubstring(cause));
    }
  }
  CHECK(s.requests().empty());
}

}  // namespace claimkeeper::e2e

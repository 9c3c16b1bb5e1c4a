// The grace clock, and the times when nothing may be written.
#include <algorithm>

#include "test/e2e/harness/claims.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {
namespace {

WallTime time_of(const Json& text) {
  return parse_rfc3339(text.text()).value();
}

WallTime dangling_since(const Namespace& ns, const std::string& claim) {
  return time_of(await_record(ns, claim)["danglingSince"]);
}

WallTime now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

void await_events(const Namespace& ns, const std::string& claim, const Strings& reasons) {
  eventually("the Events of " + claim, [&] { return ns.event_reasons(claim).size() >= reasons.size(); });
  CHECK(ns.event_reasons(claim) == reasons);
}

std::ptrdiff_t count_requests(const Scenario& scenario, const std::string& verb,
                              const std::string& resource) {
  const std::vector<AuditedRequest> requests = scenario.requests();
  return std::count_if(requests.begin(), requests.end(), [&](const AuditedRequest& request) {
    return request.verb == verb && request.resource == resource;
  });
}

}  // namespace

TEST_CASE("a deletion is scheduled and cancelled and then waits a whole new grace period") {
  Scenario s;
  const Controller controller = s.start();
  const std::string opted_in = s.create_class(kOptIn);
  leave_claims_behind(s, {{.name = "db", .storage_class = opted_in, .replicas = 2}});
  const std::string uid = s.uid(kClaims, "data-db-1");
  CHECK_THAT(s.await_event("data-db-1", "DeletionScheduled")["note"].text(),
             ContainsSubstring("StatefulSet db is scaled to 1; the grace period is 10m."));
  controller.await_metric(R"(claimkeeper_claims{action="wait",reason="GracePeriod"})", 1);
  CHECK(controller.metric(R"(claimkeeper_dangling_bytes{namespace=")" + s.name() + R"(",storage_class=")" +
                          opted_in + R"("})") == 0x1p30);

  s.scale("db", 2);
  s.await_event("data-db-1", "DeletionCancelled");
  CHECK(s.uid(kClaims, "data-db-1") == uid);
  CHECK(await_record(s, "data-db-1")["danglingSince"].is_null());

  s.await_rollout("db");
  s.annotate(kSets, "db", kGracePeriod, "2s");
  const WallTime scaled_down = now();
  s.scale("db", 1);
  expect_deleted(s, {{"data-db-1", "ScaledDown"}});
  CHECK(time_of(s.await_event("data-db-1", "ClaimDeleted")["eventTime"]) >= scaled_down + 2s);
  await_events(s, "data-db-1",
               {"DeletionScheduled", "DeletionCancelled", "DeletionScheduled", "ClaimDeleted"});
}

TEST_CASE("the grace clock survives a kill and starts again after a pause") {
  Scenario s;
  const Strings flags{"--leader-election=false"};
  const std::string opted_in = s.create_class(kOptIn);
  Controller first = s.start(flags);
  leave_claims_behind(s, {{.name = "db", .storage_class = opted_in, .replicas = 3}});
  s.await_event("data-db-1", "DeletionScheduled");
  s.await_event("data-db-2", "DeletionScheduled");
  const WallTime since = dangling_since(s, "data-db-1");
  first.kill();
  age_grace_clock(s, "data-db-2", 10min - 2s);
  const WallTime due = dangling_since(s, "data-db-2") + 10min;

  const Controller second = s.start(flags);
  expect_deleted_after_canary(s, {{"data-db-2", "ScaledDown"}});
  CHECK(time_of(s.await_event("data-db-2", "ClaimDeleted")["eventTime"]) >= due);
  CHECK(dangling_since(s, "data-db-1") == since);
  CHECK(s.event_reasons("data-db-1") == Strings{"DeletionScheduled"});

  s.annotate(kClasses, opted_in, kPaused, "true");
  CHECK_THAT(s.await_event("data-db-1", "DeletionCancelled")["note"].text(), ContainsSubstring("Paused"));
  const WallTime resumed = now();
  s.annotate(kClasses, opted_in, kPaused, nullptr);
  await_events(s, "data-db-1", {"DeletionScheduled", "DeletionCancelled", "DeletionScheduled"});
  CHECK(dangling_since(s, "data-db-1") >= resumed);
}

TEST_CASE("one sweep starts the grace clock and a later one deletes or cancels") {
  Scenario s({.values = {"workload.kind=CronJob"}});
  leave_claims_behind(s, {{.name = "db", .storage_class = s.create_class(kOptIn), .replicas = 3}});
  const Strings flags{"--grace-period=1s"};

  CHECK_THAT(s.sweep(flags),
             ContainsSubstring("waiting claim " + s.name() + "/data-db-2 (1Gi, GracePeriod)") &&
                 ContainsSubstring(" Due at ") && ContainsSubstring("Deleted 0 claims"));
  s.await_reasons({{"data-db-1", "ScaledDown"}, {"data-db-2", "ScaledDown"}}, flags);
  s.scale("db", 2);
  CHECK_THAT(s.sweep(flags), ContainsSubstring("Deleted 1 claim"));

  expect_deleted(s, {{"data-db-2", "ScaledDown"}});
  CHECK(s.event_reasons("data-db-1") == Strings{"DeletionScheduled", "DeletionCancelled"});
  CHECK(s.event_reasons("data-db-2") == Strings{"DeletionScheduled", "ClaimDeleted"});
}

TEST_CASE("a settled cluster gets no writes from new watches or a restart or a sweep") {
  Scenario s;
  const std::string opted_in = s.create_class(kOptIn);
  leave_claims_behind(
      s, {{.name = "waiting", .storage_class = opted_in, .replicas = 2},
          {.name = "kept", .storage_class = opted_in, .replicas = 2, .labels = {{kKeep, "true"}}}});
  Controller first = s.start({"--watch-timeout=1s"});
  s.await_event("data-waiting-1", "DeletionScheduled");
  s.run_canary();
  const Strings settled = writes_in_situation(s);
  // A record on each claim, and one Event.
  CHECK(settled.size() == 5);

  const auto watches = count_requests(s, "watch", "persistentvolumeclaims");
  eventually("two more watches",
             [&] { return count_requests(s, "watch", "persistentvolumeclaims") >= watches + 2; });
  first.stop();
  s.sweep();
  const Controller second = s.start();
  s.run_canary();
  CHECK(writes_in_situation(s) == settled);
}

TEST_CASE("a dry run says what it would delete and writes nothing") {
  Scenario s({.values = {"dryRun=true"}});
  const std::string opted_in = s.create_class({kOptIn.front(), {"claimkeeper.io/undo-window", "1h"}});
  leave_claims_behind(s, {{.name = "db", .storage_class = opted_in, .replicas = 2}});
  CHECK_THAT(s.sweep({"--dry-run"}), ContainsSubstring("Waiting: 1 claim"));
  CHECK_THAT(s.sweep({"--dry-run", kNoGrace}),
             ContainsSubstring("would delete claim " + s.name() + "/data-db-1 (1Gi, ScaledDown)"));

  Controller controller = s.start({"--dry-run", "--grace-period=200ms"});
  const std::string would_delete = "would delete claim namespace=" + s.name();
  controller.await_log(would_delete + " name=data-db-1");
  s.remove(kSets, "db");
  controller.await_log(would_delete + " name=data-db-0");
  CHECK(controller.metric("claimkeeper_reclaimed_bytes_total") == 0);
  controller.stop();

  CHECK(count_requests(s, "list", "persistentvolumeclaims") > 0);
  CHECK(s.writes() == Strings{});
  CHECK(s.names({"coordination.k8s.io/v1", "leases"}).empty());
  CHECK(s.names(kClaims) == Strings{"data-db-0", "data-db-1"});
}

}  // namespace claimkeeper::e2e

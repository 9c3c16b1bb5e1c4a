// What plan, explain and the log tell people.
#include <algorithm>

#include "kube/base/text.hpp"
#include "test/e2e/harness/claims.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {
namespace {

// Its lines, with one space between columns.
Strings rows_of(const Outcome& outcome) {
  REQUIRE(outcome.status == 0);
  Strings rows;
  for (const std::string_view line : split(outcome.out, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    rows.push_back(join({words.begin(), words.end()}, " "));
  }
  return rows;
}

Strings explain(const Scenario& scenario, const std::string& claim) {
  return rows_of(scenario.claimkeeper({"explain", scenario.name() + "/" + claim}));
}

// Checks the verdict, and runs the commands printed under the goal.
void follow_advice(const Scenario& scenario, const std::string& claim, const std::string& verdict,
                   const std::string& goal) {
  const Strings rows = explain(scenario, claim);
  INFO(join(rows, "\n"));
  REQUIRE(rows.at(1).starts_with("Verdict: " + verdict));
  auto row =
      std::find_if(rows.begin(), rows.end(), [&](const std::string& it) { return it.starts_with(goal); });
  REQUIRE(row != rows.end());
  while (++row != rows.end() && row->starts_with("kubectl ")) shell(*row);
}

}  // namespace

TEST_CASE("plan shows the same verdicts as a table and as JSON and writes nothing") {
  Scenario s;
  const std::string opted_in = s.create_class(kOptIn);
  leave_claims_behind(s, {{.name = "db", .storage_class = opted_in, .replicas = 5, .extra = kParallel}});
  s.label(kClaims, "data-db-1", kGracePeriod, "0");
  s.label(kClaims, "data-db-3", kKeep, "true");
  create_workload(s, kCronJobs, "yearly", "data-db-4");
  s.create_claim({.name = "manual", .extra = R"({"spec": {"resources": {"requests": {"storage": "5M"}}}})"});

  const auto row = [&](int ordinal, const std::string& rest) {
    return s.name() + " data-db-" + std::to_string(ordinal) + " db " + opted_in + " 1Gi " + rest;
  };
  const Strings flags{"--grace-period=3d"};
  CHECK(rows_of(s.claimkeeper(concat({"plan"}, flags))) ==
        Strings{"NAMESPACE CLAIM STATEFULSET CLASS SIZE ACTION REASON TIME LEFT",
                row(1, "delete ScaledDown now"), row(2, "wait GracePeriod 3d"), row(3, "keep Protected -"),
                row(4, "wait GracePeriod 3d, then keep (Referenced)"),
                "Dangling: 4 claims (4Gi). To delete now: 1 (1Gi). Waiting: 2 (2Gi). Kept: 1 (1Gi).",
                "Not shown: 1 wanted, 1 out of scope (--all shows them)."});
  CHECK(rows_of(s.claimkeeper({"plan", "--provisioners=other.test"})).back() ==
        "Not shown: 0 wanted, 6 out of scope (--all shows them; --provisioners '*' widens the scope).");
  CHECK(rows_of(s.claimkeeper({"plan", "--all", "-o", "wide"})).at(1) ==
        row(0, "keep Wanted - StatefulSet db wants it."));

  const auto before = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  const Json plan = s.plan(flags);
  const std::vector<Json>& claims = plan["claims"].items();
  REQUIRE(claims.size() == 6);
  CHECK(claims[0] == Json::object({{"namespace", s.name()},
                                   {"name", "data-db-0"},
                                   {"statefulSet", "db"},
                                   {"storageClass", opted_in},
                                   {"bytes", 1 << 30},
                                   {"action", "keep"},
                                   {"reason", "Wanted"},
                                   {"message", "StatefulSet db wants it."},
                                   {"deleteAfter", nullptr},
                                   {"afterGrace", nullptr}}));
  CHECK(claims[1]["action"].text() == "delete");
  CHECK(parse_rfc3339(claims[2]["deleteAfter"].text()).value() >= before + 72h);
  CHECK(claims[2]["afterGrace"]["reason"].text() == "ScaledDown");
  CHECK(claims[4]["afterGrace"]["reason"].text() == "Referenced");
  CHECK(claims[5]["bytes"].integer() == 5'000'000);
  CHECK(plan["totals"]["danglingBytes"].integer() == std::int64_t{4} << 30);
  CHECK(plan["totals"]["waitClaims"].integer() == 2);
  CHECK(plan["volumes"] == Json::array());
  CHECK(plan["pods"] == Json::array());
  CHECK(s.writes() == Strings{});

  s.sweep(flags);
  expect_deleted(s, {{"data-db-1", "ScaledDown"}});
}

TEST_CASE("explain gives the evidence and the origin of each setting") {
  Scenario s;
  const std::string opted_in = s.create_class(kOptIn);
  leave_claims_behind(s, {{.name = "db",
                           .storage_class = opted_in,
                           .replicas = 2,
                           .annotations = {{kGracePeriod, "2h"}},
                           .claim_annotations = {{kWhenDeleted, "retain"}}}});

  CHECK_THAT(
      join(explain(s, "data-db-1"), "\n"),
      ContainsSubstring("Verdict: wait (GracePeriod). StatefulSet db is scaled to 1") &&
          ContainsSubstring("Then: delete (ScaledDown).") &&
          ContainsSubstring("StatefulSet db names it, has 1 replica from ordinal 0, and does not want it.") &&
          ContainsSubstring("No pod names it.") &&
          ContainsSubstring("claimkeeper.io/when-scaled delete StorageClass " + opted_in) &&
          ContainsSubstring("claimkeeper.io/when-deleted retain PersistentVolumeClaim data-db-1") &&
          ContainsSubstring("claimkeeper.io/when-scaled-to-zero retain the default") &&
          ContainsSubstring("claimkeeper.io/grace-period 2h StatefulSet db"));
  const Outcome absent = s.claimkeeper({"explain", s.name() + "/data-db-7"});
  CHECK(absent.status == 1);
  CHECK_THAT(absent.err, ContainsSubstring("data-db-7 does not exist"));
  CHECK(s.writes() == Strings{});
}

TEST_CASE("the kubectl commands that explain prints change the verdict") {
  Scenario s;
  const std::string paused = s.create_class({{kPaused, "true"}, {"claimkeeper.io/when-scalde", "delete"}});
  s.run_set({.name = "db", .storage_class = paused, .replicas = 2, .labels = {{kWhenScaled, "retain"}}});
  s.create_pod({.name = "debug", .claims = {"data-db-1"}});
  s.annotate(kClaims, "data-db-1", "helm.sh/resource-policy", "keep");
  s.annotate(kClaims, "data-db-1", kWhenScaled, "retain");
  s.create_claim({.name = "data-gone-0", .storage_class = paused});

  follow_advice(s, "data-db-1", "keep (Wanted)", "It would dangle");
  s.await_rollout("db");
  follow_advice(s, "data-db-1", "keep (InUse)", "To release it");
  follow_advice(s, "data-db-1", "keep (Protected)", "To lift the protection");
  follow_advice(s, "data-db-1", "keep (InvalidPolicy)", "To remove the key");
  follow_advice(s, "data-db-1", "keep (PolicyRetain)", "To have it deleted");
  follow_advice(s, "data-db-1", "keep (Paused)", "To end the pause");
  follow_advice(s, "data-db-1", "wait (GracePeriod)", "To have it deleted at once, with no undo");
  follow_advice(s, "data-db-1", "delete (ScaledDown)", "To keep it");
  follow_advice(s, "data-db-1", "keep (Protected)", "To lift the protection");
  follow_advice(s, "data-gone-0", "keep (Unattributed)", "To vouch");

  s.sweep({kNoGrace});
  expect_deleted(s, {{"data-db-1", "ScaledDown"}, {"data-gone-0", "SetDeleted"}});
}

TEST_CASE("explain offers no delete command for a needed claim that it does not manage") {
  Scenario s;
  const std::string foreign = s.create_class({}, R"({"provisioner": "other.test/disk"})");
  const std::string retired = s.create_class();
  leave_claims_behind(s, {{.name = "db", .storage_class = foreign, .replicas = 3},
                          {.name = "old", .storage_class = retired}});
  s.remove(kClasses, retired);
  s.create_pod({.name = "debug", .claims = {"data-db-1"}});
  s.create_claim({.name = "orders", .storage_class = foreign, .labels = {{"claimkeeper.io/disk", "orders"}}});

  for (const char* claim : {"data-db-0", "data-db-1", "data-old-0", "orders"}) {
    CHECK_THAT(join(explain(s, claim), "\n"), !ContainsSubstring("delete pvc"));
  }
  follow_advice(s, "data-db-2", "keep (OutOfScope)", "claimkeeper will not delete it. To do so yourself");
  CHECK_FALSE(s.exists(kClaims, "data-db-2"));
}

TEST_CASE("with --log-format=json every line of the log is one object") {
  Scenario s;
  Controller controller = s.start({"--log-format=json", "--log-level=debug", "--grace-period=1s"});
  const std::string opted_in = s.create_class(kOptIn);
  leave_claims_behind(s, {{.name = "db", .storage_class = opted_in, .replicas = 2},
                          {.name = "odd",
                           .storage_class = opted_in,
                           .replicas = 2,
                           .annotations = {{kGracePeriod, "\"10\nÅ\\"}}}});
  s.await_event("data-odd-1", "InvalidPolicy");
  expect_deleted(s, {{"data-db-1", "ScaledDown"}});
  controller.stop();

  const std::string log = controller.log();
  Strings announced;
  for (const std::string_view line : split(log, '\n')) {
    const Json entry = Json::parse(line);
    CHECK(parse_rfc3339(entry["time"].text()).has_value());
    if (entry["event"].is_null()) continue;
    announced.push_back(join({entry["name"].text(), entry["level"].text(), entry["msg"].text()}, " "));
  }
  std::sort(announced.begin(), announced.end());
  CHECK(announced == Strings{"data-db-1 info deleted claim", "data-db-1 info scheduled deletion",
                             "data-odd-1 warning keeping claim"});
  // How a service account's token starts.
  CHECK_THAT(log, !ContainsSubstring("eyJ"));
}

}  // namespace claimkeeper::e2e

// What people and operators do to StatefulSets.
#include "test/e2e/harness/claims.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {
namespace {

void await_new_pod(const Namespace& ns, const std::string& pod, const std::string& old_uid) {
  eventually("a new pod " + pod, [&] {
    const Json current = ns.get(kPods, pod);
    return !current.is_null() && current["metadata"]["uid"].text() != old_uid;
  });
}

std::string retention_policy(const std::string& when_scaled) {
  return R"({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete", "whenScaled": ")" +
         when_scaled + R"("}}})";
}

}  // namespace

TEST_CASE("claims survive a rolling update and an eviction and a quota that blocks their pod") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string opted_in = s.create_class(kOptIn);
  s.run_sets({{.name = "db", .storage_class = opted_in, .replicas = 3},
              {.name = "hungry", .storage_class = opted_in, .extra = R"({"spec": {"template": {"spec": {
                  "containers": [{"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "1"}}}]}}}})"}});

  const std::string before_update = s.uid(kPods, "db-0");
  s.patch(kSets, "db", R"({"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}})");
  await_new_pod(s, "db-0", before_update);
  s.await_rollout("db");

  const std::string before_eviction = s.uid(kPods, "db-1");
  admin().create(
      s.path(kPods, "db-1/eviction"),
      Json::object({{"apiVersion", "policy/v1"}, {"kind", "Eviction"}, {"metadata", metadata("db-1")}}));
  await_new_pod(s, "db-1", before_eviction);

  const Kind quotas{"v1", "resourcequotas"};
  s.create(quotas, Json::parse(R"({"metadata": {"name": "full"},
                                   "spec": {"hard": {"pods": "0"}, "scopes": ["NotBestEffort"]}})"));
  eventually("the quota to count", [&] { return !s.get(quotas, "full")["status"]["used"].is_null(); });
  s.remove(kPods, "hungry-0");
  s.await_gone(kPods, {"hungry-0"});

  expect_deleted_after_canary(s, {});
  CHECK_FALSE(s.exists(kPods, "hungry-0"));
  s.await_reasons({{"data-db-0", "Wanted"}, {"data-db-1", "Wanted"}, {"data-hungry-0", "Wanted"}});
}

TEST_CASE("a large scale-up loses no claim while its pods are still to come") {
  constexpr int kReplicas = 20;
  Scenario s;
  const std::string opted_in = s.create_class(kOptIn);
  leave_claims_behind(s, {{.name = "slow", .storage_class = opted_in, .replicas = 4}});
  // Its pods come one at a time, and the next one never starts.
  s.patch(kSets, "slow",
          R"({"spec": {"replicas": 4, "updateStrategy": {"type": "OnDelete", "rollingUpdate": null},
                             "template": {"metadata": {"annotations": {"stand-in.test/hold": "start"}}}}})");
  const Controller controller = s.start({kNoGrace});
  s.run_set({.name = "fast", .storage_class = opted_in, .extra = kParallel});
  s.scale("fast", kReplicas);
  s.await_rollout("fast");

  expect_deleted_after_canary(s, {});
  CHECK_FALSE(s.exists(kPods, "slow-3"));
  s.await_reasons({{"data-slow-2", "Wanted"}, {"data-slow-3", "Wanted"}, {"data-fast-19", "Wanted"}});

  s.scale("fast", 1);
  Keys surplus;
  for (int ordinal = 1; ordinal < kReplicas; ++ordinal) {
    surplus.emplace_back("data-fast-" + std::to_string(ordinal), "ScaledDown");
  }
  expect_deleted(s, surplus);
}

TEST_CASE("the wanted claims follow ordinals.start") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  s.run_set({.name = "db",
             .storage_class = s.create_class(kOptIn),
             .replicas = 3,
             .extra = R"({"spec": {"ordinals": {"start": 9}}})"});
  s.patch(kSets, "db", R"({"spec": {"replicas": 2, "ordinals": {"start": 11}}})");
  s.await_rollout("db");

  expect_deleted_after_canary(s, {{"data-db-9", "ScaledDown"}, {"data-db-10", "ScaledDown"}});
  s.await_reasons({{"data-db-11", "Wanted"}, {"data-db-12", "Wanted"}});
}

TEST_CASE("a set scaled to zero keeps its claims unless it says otherwise") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string opted_in = s.create_class(kOptIn);
  s.run_sets({{.name = "paused", .storage_class = opted_in, .replicas = 2},
              {.name = "cache",
               .storage_class = opted_in,
               .annotations = {{"claimkeeper.io/when-scaled-to-zero", " Delete "}}}});
  s.scale("paused", 0);
  s.scale("cache", 0);

  s.await_reasons({{"data-paused-0", "PolicyRetain"}, {"data-paused-1", "PolicyRetain"}});
  expect_deleted_after_canary(s, {{"data-cache-0", "ScaledToZero"}});
}

TEST_CASE("each claim template has its own policy and the set can overrule its delete") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string plain = s.create_class();
  const Json templates = Json::array(
      {manifest(ClaimSpec{.name = "data", .storage_class = plain}),
       manifest(ClaimSpec{.name = "tmp", .storage_class = plain, .annotations = {{kWhenScaled, "delete"}}}),
       manifest(ClaimSpec{.name = "wal", .storage_class = s.create_class(kOptIn)})});
  const std::string extra = R"({"spec": {"volumeClaimTemplates": )" + templates.dump() + "}}";
  leave_claims_behind(
      s, {{.name = "db", .replicas = 2, .extra = extra},
          {.name = "wary", .replicas = 2, .annotations = {{kWhenScaled, "retain"}}, .extra = extra}});

  s.await_reasons(
      {{"data-db-1", "PolicyRetain"}, {"tmp-wary-1", "PolicyRetain"}, {"wal-wary-1", "PolicyRetain"}});
  expect_deleted_after_canary(s, {{"tmp-db-1", "ScaledDown"}, {"wal-db-1", "ScaledDown"}});
}

TEST_CASE("an orphan delete keeps the claims for the set that comes back") {
  Scenario s;
  const std::string opted_in = s.create_class(kOptIn);
  s.run_sets({{.name = "db", .storage_class = opted_in, .replicas = 2},
              {.name = "unseen", .storage_class = opted_in, .replicas = 2}});
  const std::string uid = s.uid(kClaims, "data-db-0");
  s.sweep();
  // No controller runs yet, so only the pod that lives on tells of this one.
  s.remove(kSets, "unseen", Cascade::Orphan);
  s.await_gone(kSets, {"unseen"});
  s.remove(kPods, "unseen-1");
  s.await_gone(kPods, {"unseen-1"});

  const Controller controller = s.start({kNoGrace});
  s.remove(kSets, "db", Cascade::Orphan);
  s.await_gone(kSets, {"db"});
  s.await_reasons({{"data-db-0", "InUse"}, {"data-unseen-1", "Orphaned"}});
  s.run_canary();
  for (const char* pod : {"db-0", "db-1", "unseen-0"}) s.remove(kPods, pod);
  s.await_reasons({{"data-db-0", "Orphaned"},
                   {"data-db-1", "Orphaned"},
                   {"data-unseen-0", "Orphaned"},
                   {"data-unseen-1", "Orphaned"}});
  expect_deleted_after_canary(s, {});

  s.run_set({.name = "db", .storage_class = opted_in, .replicas = 1});
  expect_deleted(s, {{"data-db-1", "ScaledDown"}});
  CHECK(s.uid(kClaims, "data-db-0") == uid);
}

TEST_CASE("a set that is deleted and made again gets its claims back") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string slow = s.create_class({kOptIn.front(), {kGracePeriod, "1h"}});
  // An operator re-creates one within the grace period. The other is uninstalled, with a promise of
  // retention.
  std::vector<SetSpec> sets{
      {.name = "operated", .storage_class = slow, .replicas = 2},
      {.name = "reinstalled", .storage_class = s.create_class({{kWhenScaled, "delete"}}), .replicas = 2}};
  s.run_sets(sets);
  const std::string uid = s.uid(kClaims, "data-operated-0");
  await_record(s, "data-reinstalled-1");
  for (const SetSpec& set : sets) s.remove(kSets, set.name);
  s.await_event("data-operated-0", "DeletionScheduled");
  s.await_reasons({{"data-operated-1", "GracePeriod"}, {"data-reinstalled-0", "PolicyRetain"}});
  s.await_gone(kPods, {"reinstalled-1"});

  for (SetSpec& set : sets) set.replicas = 1;
  s.run_sets(sets);
  CHECK_THAT(s.await_event("data-operated-0", "DeletionCancelled")["note"].text(),
             ContainsSubstring("Wanted"));
  s.annotate(kClasses, slow, kGracePeriod, "0");

  expect_deleted_after_canary(s, {{"data-operated-1", "ScaledDown"}});
  s.await_reasons({{"data-reinstalled-0", "Wanted"}, {"data-reinstalled-1", "PolicyRetain"}});
  CHECK(s.uid(kClaims, "data-operated-0") == uid);
}

TEST_CASE("sets whose claim names collide do not lose each other's claims") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string opted_in = s.create_class(kOptIn);
  s.run_sets({{.name = "db", .storage_class = opted_in, .replicas = 2},
              {.name = "db-1", .storage_class = opted_in},
              {.name = "a-b", .storage_class = opted_in, .replicas = 2}});
  s.create_claim({.name = "data-db-01", .storage_class = opted_in, .labels = {{"app", "db"}}});
  // It too names data-a-b-0 and data-a-b-1, and its second pod never comes.
  s.create_set({.name = "b",
                .storage_class = opted_in,
                .replicas = 2,
                .labels = {{kWhenScaled, "retain"}},
                .templates = {"data-a"},
                .pod_annotations = {{kHold, "start"}}});

  s.remove(kSets, "db");
  s.scale("a-b", 1);
  s.await_rollout("a-b");
  s.run_canary();
  s.await_reasons({{"data-a-b-1", "Wanted"}, {"data-db-1-0", "Wanted"}, {"data-db-01", "Unattributed"}});
  s.scale("b", 1);
  s.await_reasons({{"data-a-b-1", "PolicyRetain"}});
  expect_deleted_after_canary(s, {{"data-db-0", "SetDeleted"}, {"data-db-1", "SetDeleted"}});
}

TEST_CASE("Kubernetes' own retention policy works beside it on the same set") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string opted_in = s.create_class(kOptIn);
  leave_claims_behind(
      s, {{.name = "ours", .storage_class = opted_in, .replicas = 2, .extra = retention_policy("Retain")},
          {.name = "theirs",
           .storage_class = opted_in,
           .replicas = 2,
           .annotations = {{kGracePeriod, "1h"}},
           .extra = retention_policy("Delete")}});
  CHECK(s.get(kClaims, "data-ours-0")["metadata"]["ownerReferences"].items().size() == 1);
  s.await_gone(kClaims, {"data-theirs-1"});
  expect_deleted(s, {{"data-ours-1", "ScaledDown"}});

  // Here either may be first, and losing is no error.
  leave_claims_behind(
      s, {{.name = "both", .storage_class = opted_in, .replicas = 3, .extra = retention_policy("Delete")}});
  s.remove(kSets, "ours");
  s.await_gone(kClaims, {"data-both-1", "data-both-2", "data-ours-0"});
  s.run_canary();
  CHECK(s.names(kClaims) == Strings{"data-both-0", "data-theirs-0"});
  CHECK_THAT(controller.log(), !ContainsSubstring("Z error"));
}

TEST_CASE("a namespace that is being deleted is left to Kubernetes") {
  Scenario s({.cluster_wide = true});
  const Controller controller = s.start({kNoGrace});
  const SetSpec set{.name = "db", .storage_class = s.create_class(kOptIn)};
  const Namespace doomed;
  s.run_set(set);
  doomed.run_set(set);
  await_record(doomed, "data-db-0");
  doomed.patch(kClaims, "data-db-0", R"({"metadata": {"finalizers": ["example.com/backup"]}})");

  doomed.remove(kNamespaces, doomed.name());
  doomed.await_gone(kSets, {"db"});
  doomed.await_gone(kPods, {"db-0"});
  expect_deleted_after_canary(s, {});
  const Json claim = s.plan({"--namespaces", doomed.name()})["claims"].items().at(0);
  CHECK(claim["reason"].text() == "OutOfScope");
  CHECK(claim["message"].text() == "Its namespace is being deleted.");
  CHECK(s.planned("data-db-0")["reason"].text() == "Wanted");

  doomed.patch(kClaims, "data-db-0", R"({"metadata": {"finalizers": null}})");
}

}  // namespace claimkeeper::e2e

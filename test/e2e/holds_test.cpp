// Claims that an opted-in set no longer wants, and that must stay all the same.
#include "test/e2e/harness/claims.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {
namespace {

constexpr Kind kSnapshots{"snapshot.storage.k8s.io/v1", "volumesnapshots"};

void install_snapshot_api(const Namespace& ns) {
  kubectl({"apply", "-f", "-"}, R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshots.snapshot.storage.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, for a test"}
spec:
  group: snapshot.storage.k8s.io
  scope: Namespaced
  names: {kind: VolumeSnapshot, plural: volumesnapshots}
  versions:
  - {name: v1, served: true, storage: true,
     schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
)");
  eventually("the snapshot API", [&] { return admin().fetch(ns.path(kSnapshots)).status == 200; });
}

void take_snapshot(const Namespace& ns, const std::string& claim) {
  Json snapshot = Json::object({{"apiVersion", kSnapshots.api_version},
                                {"kind", "VolumeSnapshot"},
                                {"metadata", metadata("of-" + claim)}});
  snapshot.at("spec").at("source").at("persistentVolumeClaimName") = claim;
  ns.create(kSnapshots, snapshot);
}

std::string clone_of(const std::string& claim) {
  return R"({"spec": {"dataSource": {"kind": "PersistentVolumeClaim", "name": ")" + claim + R"("}}})";
}

std::string kept_as(const std::string& reason) {
  return R"(claimkeeper_claims{action="keep",reason=")" + reason + R"("})";
}

}  // namespace

TEST_CASE("restored and pre-seeded claims stay until a set has wanted them") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string opted_in = s.create_class(kOptIn);
  s.run_set({.name = "db", .storage_class = opted_in, .extra = kParallel});
  const Keys of_db{{"app", "db"}};
  const Keys restored{of_db.front(), {"velero.io/restore-name", "monday"}};
  const Keys copied{{kRecord, await_record(s, "data-db-0").dump()}};
  s.create(kVolumes, Json::parse(R"({"metadata": {"name": ")" + s.name() + R"("}, "spec": {
      "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/srv/old"},
      "claimRef": {"namespace": ")" +
                                 s.name() + R"(", "name": "data-db-4"}}})"));

  s.create_claim({"data-db-1", opted_in, restored});
  s.create_claim({"data-db-2", opted_in, of_db, copied});
  s.create_claim({"data-db-3", opted_in, of_db, {}, clone_of("golden")});
  s.create_claim({"data-db-4", opted_in, of_db, {}, R"({"spec": {"volumeName": ")" + s.name() + R"("}})"});
  s.create_claim({"data-db-5", opted_in});
  s.create_claim({"data-not-yet-restored-0", opted_in, restored, {{kWhenDeleted, "delete"}}});
  s.await_reasons({{"data-db-1", "Imported"},
                   {"data-db-2", "Imported"},
                   {"data-db-3", "Imported"},
                   {"data-db-4", "Imported"},
                   {"data-db-5", "Unattributed"},
                   {"data-not-yet-restored-0", "Imported"}});
  s.run_canary();
  CHECK(writes_in_situation(s) == writes_to(s, "data-db-0"));

  s.scale("db", 6);
  s.await_rollout("db");
  controller.await_metric(kept_as("Wanted"), 6);
  s.run_canary();
  s.scale("db", 1);
  s.await_reasons({{"data-db-5", "Unattributed"}});
  expect_deleted_after_canary(s, {{"data-db-1", "ScaledDown"},
                                  {"data-db-2", "ScaledDown"},
                                  {"data-db-3", "ScaledDown"},
                                  {"data-db-4", "ScaledDown"}});
}

TEST_CASE("a claim stays while any pod names it and for good once another workload took it over") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  s.run_set({.name = "db", .storage_class = s.create_class(kOptIn), .replicas = 5, .extra = kParallel});
  s.create_pod({.name = "debug", .claims = {"data-db-1"}});
  s.create_pod({.name = "unscheduled", .claims = {"data-db-2"}, .annotations = {{kHold, "schedule"}}});
  create_workload(
      s, kJobs, "backup", "data-db-3",
      R"({"spec": {"template": {"metadata": {"annotations": {"stand-in.test/outcome": "Succeeded"}}}}})");
  create_workload(s, kDeployments, "successor", "data-db-4");
  eventually("the Job to finish",
             [&] { return !s.get(kJobs, "backup")["status"]["completionTime"].is_null(); });
  eventually("the Deployment's pod",
             [&] { return s.get(kDeployments, "successor")["status"]["readyReplicas"] == 1; });

  s.scale("db", 1);
  s.await_rollout("db");
  expect_deleted_after_canary(s, {});
  s.await_reasons(
      {{"data-db-1", "InUse"}, {"data-db-2", "InUse"}, {"data-db-3", "InUse"}, {"data-db-4", "InUse"}});
  CHECK(s.planned("data-db-1")["message"].text() == "Pod debug uses it.");

  s.remove(kPods, "debug");
  s.remove(kPods, "unscheduled");
  s.remove(kJobs, "backup");
  s.remove(kDeployments, "successor");
  s.await_reasons({{"data-db-4", "TakenOver"}});
  expect_deleted_after_canary(
      s, {{"data-db-1", "ScaledDown"}, {"data-db-2", "ScaledDown"}, {"data-db-3", "ScaledDown"}});
}

TEST_CASE("a claim stays while a pod template or an unfinished clone names it") {
  Scenario s;
  Controller controller = s.start({kNoGrace});
  const std::string opted_in = s.create_class(kOptIn);
  s.run_set({.name = "db", .storage_class = opted_in, .replicas = 8, .extra = kParallel});
  create_workload(s, kDeployments, "idle", "data-db-1", R"({"spec": {"replicas": 0}})");
  create_workload(s, kDaemonSets, "nowhere", "data-db-2",
                  R"({"spec": {"template": {"spec": {"nodeSelector": {"no": "node"}}}}})");
  create_workload(s, kCronJobs, "yearly", "data-db-3");
  create_workload(s, kJobs, "later", "data-db-4", R"({"spec": {"suspend": true}})");
  create_workload(s, kSets, "reader", "data-db-5", R"({"spec": {"replicas": 0}})");
  s.create_claim({"clone", opted_in, {}, {{"stand-in.test/ignore", "true"}}, clone_of("data-db-6")});
  s.create_claim({"finished-clone", opted_in, {}, {}, clone_of("data-db-7")});
  s.await_phase(kClaims, "finished-clone", "Bound");

  s.scale("db", 1);
  Keys held;
  for (int ordinal = 1; ordinal <= 6; ++ordinal) {
    held.emplace_back("data-db-" + std::to_string(ordinal), "Referenced");
  }
  s.await_reasons(held, {kNoGrace});
  controller.await_metric(kept_as("Referenced"), 6);
  expect_deleted(s, {{"data-db-7", "ScaledDown"}});

  // The controller would try again only after a minute.
  controller.stop();
  s.remove(kCronJobs, "yearly");
  s.annotate(kClaims, "clone", "stand-in.test/ignore", nullptr);
  s.await_phase(kClaims, "clone", "Bound");
  CHECK_THAT(s.sweep({kNoGrace}), ContainsSubstring("The pod template of Deployment idle names it."));
  expect_deleted(s, {{"data-db-3", "ScaledDown"}, {"data-db-6", "ScaledDown"}, {"data-db-7", "ScaledDown"}});
}

TEST_CASE("a claim with a snapshot stays unless with-snapshots says delete") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  s.run_set({.name = "db", .storage_class = s.create_class(kOptIn), .replicas = 3});
  // No other case installs the API, so on a new cluster this one goes without it.
  s.scale("db", 2);
  expect_deleted(s, {{"data-db-2", "ScaledDown"}});

  install_snapshot_api(s);
  take_snapshot(s, "data-db-1");
  s.scale("db", 1);
  s.await_reasons({{"data-db-1", "HasSnapshots"}}, {kNoGrace});
  controller.await_metric(kept_as("HasSnapshots"), 1);
  expect_deleted_after_canary(s, {{"data-db-2", "ScaledDown"}});

  s.label(kClaims, "data-db-1", "claimkeeper.io/with-snapshots", "delete");
  expect_deleted(s, {{"data-db-1", "ScaledDown"}, {"data-db-2", "ScaledDown"}});
}

TEST_CASE("protected and foreign-owned and terminating claims are left alone") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string opted_in = s.create_class(kOptIn);
  s.run_sets({{.name = "db", .storage_class = opted_in, .replicas = 7, .extra = kParallel},
              {.name = "precious", .storage_class = opted_in, .labels = {{kKeep, "true"}}}});
  s.label(kClaims, "data-db-1", kKeep, "audit");
  s.annotate(kClaims, "data-db-2", "helm.sh/resource-policy", "keep");
  s.annotate(kClaims, "data-db-3", "argocd.argoproj.io/sync-options", "Prune=false,Delete=false");
  const Json owner = s.create({"v1", "configmaps"}, Json::object({{"metadata", metadata("operator")}}));
  s.patch(
      kClaims, "data-db-4",
      R"({"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "operator", "uid": )" +
          owner["metadata"]["uid"].dump() + "}]}}");
  s.patch(kClaims, "data-db-5", R"({"metadata": {"finalizers": ["example.com/backup"]}})");
  s.remove(kClaims, "data-db-5");
  s.label(kClaims, "data-db-6", kKeep, "false");

  s.scale("db", 1);
  s.remove(kSets, "precious");
  s.await_rollout("db");
  s.await_reasons({{"data-db-1", "Protected"},
                   {"data-db-2", "Protected"},
                   {"data-db-3", "Protected"},
                   {"data-db-4", "ForeignOwner"},
                   {"data-db-5", "Terminating"},
                   {"data-precious-0", "Protected"}});
  expect_deleted_after_canary(s, {{"data-db-6", "ScaledDown"}});
  CHECK_THAT(s.planned("data-db-5")["message"].text(), ContainsSubstring("finalizer example.com/backup"));

  s.label(kClaims, "data-db-1", kKeep, nullptr);
  expect_deleted(s, {{"data-db-1", "ScaledDown"}, {"data-db-6", "ScaledDown"}});
}

TEST_CASE("a claim stays if its class is out of scope or gone") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string retired = s.create_class(kOptIn);
  const std::string foreign = s.create_class(kOptIn, R"({"provisioner": "other.test/disk"})");
  s.run_sets({{.name = "old", .storage_class = retired, .labels = kOptIn},
              {.name = "other", .storage_class = foreign, .labels = kOptIn}});
  s.create_claim({.name = "data-classless-0", .annotations = {{kWhenDeleted, "delete"}}});
  await_record(s, "data-old-0");
  s.remove(kClasses, retired);
  s.remove(kSets, "old");
  s.remove(kSets, "other");
  s.await_gone(kPods, {"old-0", "other-0"});

  expect_deleted_after_canary(s, {});
  s.await_reasons(
      {{"data-old-0", "ClassMissing"}, {"data-other-0", "OutOfScope"}, {"data-classless-0", "OutOfScope"}});
  CHECK(writes_in_situation(s) == writes_to(s, "data-old-0"));
}

TEST_CASE("a mistake in the policy keeps the claim and raises one warning") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string opted_in = s.create_class(kOptIn);
  const std::string unreadable = s.create_class({kOptIn.front(), {kGracePeriod, "a week"}});
  leave_claims_behind(
      s,
      {{.name = "typo", .storage_class = opted_in, .replicas = 2, .labels = {{"claimkeeper.io/kep", "true"}}},
       {.name = "value", .storage_class = unreadable, .replicas = 2},
       {.name = "level",
        .storage_class = opted_in,
        .replicas = 2,
        .claim_annotations = {{kPaused, "true"}}}});

  s.await_reasons({{"data-typo-1", "InvalidPolicy"},
                   {"data-value-1", "InvalidPolicy"},
                   {"data-level-1", "InvalidPolicy"}});
  const Json warning = s.await_event("data-typo-1", "InvalidPolicy");
  CHECK(warning["type"].text() == "Warning");
  CHECK_THAT(warning["note"].text(), ContainsSubstring("StatefulSet typo has claimkeeper.io/kep") &&
                                         ContainsSubstring("did you mean claimkeeper.io/keep?"));
  CHECK_THAT(s.await_event("data-value-1", "InvalidPolicy")["note"].text(),
             ContainsSubstring(unreadable) && ContainsSubstring(R"("a week")"));
  s.label(kClaims, "data-typo-1", "touched", "true");
  expect_deleted_after_canary(s, {});
  CHECK(s.event_reasons("data-typo-1") == Strings{"InvalidPolicy"});

  s.annotate(kClasses, unreadable, kGracePeriod, "0");
  expect_deleted(s, {{"data-value-1", "ScaledDown"}});
}

TEST_CASE("a keep on the volume, or a typo on it or the namespace, holds a claim until it is gone") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string paused = s.create_class({kOptIn.front(), {kPaused, "true"}});
  leave_claims_behind(s, {{.name = "db", .storage_class = paused, .replicas = 4}});
  const std::string kept = s.volume_of("data-db-1");
  const std::string misspelt = s.volume_of("data-db-2");
  s.label(kVolumes, kept, kKeep, "true");
  s.annotate(kVolumes, misspelt, "claimkeeper.io/kep", "true");
  s.label(kNamespaces, s.name(), "claimkeeper.io/pause", "true");
  controller.await_metric(kept_as("Protected"), 1);
  controller.await_metric(kept_as("InvalidPolicy"), 2);
  s.annotate(kClasses, paused, kPaused, nullptr);
  CHECK_THAT(s.planned("data-db-3")["message"].text(),
             ContainsSubstring("did you mean claimkeeper.io/paused?"));
  CHECK_THAT(s.claimkeeper({"explain", s.name() + "/data-db-1"}).out,
             ContainsSubstring("kubectl label persistentvolume " + kept + " claimkeeper.io/keep-"));
  expect_deleted(s, {});

  s.label(kNamespaces, s.name(), "claimkeeper.io/pause", nullptr);
  expect_deleted(s, {{"data-db-3", "ScaledDown"}});
  s.await_reasons({{"data-db-1", "Protected"}, {"data-db-2", "InvalidPolicy"}});

  s.label(kVolumes, kept, kKeep, nullptr);
  s.annotate(kVolumes, misspelt, "claimkeeper.io/kep", nullptr);
  expect_deleted(s, {{"data-db-1", "ScaledDown"}, {"data-db-2", "ScaledDown"}, {"data-db-3", "ScaledDown"}});
}

TEST_CASE("a paused class or namespace holds deletions until the pause ends") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string paused = s.create_class({kOptIn.front(), {kPaused, "true"}});
  leave_claims_behind(s, {{.name = "db", .storage_class = paused, .replicas = 2}});
  s.await_reasons({{"data-db-1", "Paused"}});
  expect_deleted_after_canary(s, {});

  s.label(kNamespaces, s.name(), kPaused, "true");
  s.annotate(kClasses, paused, kPaused, "false");
  s.remove(kSets, "db");
  controller.await_metric(kept_as("Paused"), 2);
  CHECK_THAT(s.planned("data-db-0")["message"].text(),
             ContainsSubstring("Namespace " + s.name() + " is paused"));
  expect_deleted(s, {});

  s.label(kNamespaces, s.name(), kPaused, nullptr);
  expect_deleted(s, {{"data-db-0", "SetDeleted"}, {"data-db-1", "SetDeleted"}});
}

TEST_CASE("claims wait once the hourly budget is used up") {
  Scenario s;
  leave_claims_behind(
      s, {{.name = "db", .storage_class = s.create_class(kOptIn), .replicas = 5, .extra = kParallel}});
  const Strings flags{kNoGrace, "--max-deletions-per-hour=2"};
  Strings planned;
  const Json plan = s.plan(flags);
  for (const Json& claim : plan["claims"].items()) planned.push_back(claim["reason"].text());
  CHECK(planned == Strings{"Wanted", "ScaledDown", "ScaledDown", "Budget", "Budget"});

  const Controller controller = s.start(flags);
  controller.await_metric(R"(claimkeeper_claims{action="wait",reason="Budget"})", 2);
  eventually("two claims to go", [&] { return s.names(kClaims).size() == 3; });
  controller.await_metric(R"(claimkeeper_claims_deleted_total{reason="ScaledDown"})", 2);
}

}  // namespace claimkeeper::e2e

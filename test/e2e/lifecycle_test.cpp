// The main job, and the policy that asks for it.
#include "kube/base/files.hpp"
#include "test/e2e/harness/claims.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {

TEST_CASE("run deletes claims and volumes after a scale-down and after the set is deleted") {
  Scenario s({.cluster_wide = true});
  const Controller controller = s.start({kNoGrace});
  s.run_set({.name = "db", .storage_class = s.create_class(kOptIn), .replicas = 3});
  const Strings volumes{s.volume_of("data-db-0"), s.volume_of("data-db-1"), s.volume_of("data-db-2")};
  CHECK(file_exists(volume_folder(volumes[2])));

  s.scale("db", 1);
  expect_deleted(s, {{"data-db-1", "ScaledDown"}, {"data-db-2", "ScaledDown"}});
  s.await_volume_gone(volumes[1]);
  s.await_volume_gone(volumes[2]);
  CHECK(s.planned("data-db-0")["reason"].text() == "Wanted");
  CHECK(file_exists(volume_folder(volumes[0])));

  s.remove(kSets, "db");
  expect_deleted(s, {{"data-db-0", "SetDeleted"}, {"data-db-1", "ScaledDown"}, {"data-db-2", "ScaledDown"}});
  s.await_volume_gone(volumes[0]);
  CHECK(controller.metric(R"(claimkeeper_claims_deleted_total{reason="ScaledDown"})") == 2);
  CHECK(controller.metric(R"(claimkeeper_claims_deleted_total{reason="SetDeleted"})") == 1);
  CHECK(controller.metric("claimkeeper_reclaimed_bytes_total") == 3 * 0x1p30);
  CHECK(writes_to(s, volumes[0]).empty());
}

TEST_CASE("sweep does the same job when configured only by PROVISIONERS and NAMESPACES") {
  Scenario s({.values = {"workload.kind=CronJob"}});
  const std::string opted_in = s.create_class(kOptIn);
  const Namespace elsewhere;
  leave_claims_behind(elsewhere, {{.name = "far", .storage_class = opted_in, .replicas = 2}});
  leave_claims_behind(s, {{.name = "db", .storage_class = opted_in, .replicas = 3},
                          {.name = "other",
                           .storage_class = s.create_class(kOptIn, R"({"provisioner": "other.test/disk"})"),
                           .replicas = 2}});
  const Strings volumes{s.volume_of("data-db-0"), s.volume_of("data-db-1"), s.volume_of("data-db-2")};

  CHECK_THAT(s.sweep(), ContainsSubstring("Deleted 0 claims") && ContainsSubstring("Waiting: 2 claims"));
  age_grace_clock(s, "data-db-1", 10min);
  age_grace_clock(s, "data-db-2", 10min);
  CHECK_THAT(s.sweep(), ContainsSubstring("deleted claim " + s.name() + "/data-db-2 (1Gi, ScaledDown)"));
  expect_deleted(s, {{"data-db-1", "ScaledDown"}, {"data-db-2", "ScaledDown"}});

  s.remove(kSets, "db");
  s.await_gone(kPods, {"db-0"});
  s.sweep();
  age_grace_clock(s, "data-db-0", 10min);
  s.sweep();
  expect_deleted(s, {{"data-db-0", "SetDeleted"}, {"data-db-1", "ScaledDown"}, {"data-db-2", "ScaledDown"}});
  for (const std::string& volume : volumes) s.await_volume_gone(volume);
  CHECK(writes_to(s, "data-other-1").empty());
  CHECK(writes_to(s, "data-far-1").empty());
}

TEST_CASE("without an opt-in nothing is deleted or written") {
  Scenario s;
  Controller controller = s.start({kNoGrace});
  leave_claims_behind(s, {{.name = "db", .storage_class = s.create_class(), .replicas = 3}});
  s.await_reasons({{"data-db-1", "PolicyRetain"}, {"data-db-2", "PolicyRetain"}});
  s.remove(kSets, "db");
  s.await_reasons({{"data-db-0", "Unattributed"}, {"data-db-2", "Unattributed"}});
  s.run_canary();
  controller.stop();
  s.sweep({kNoGrace});

  CHECK(s.names(kClaims) == Strings{"data-db-0", "data-db-1", "data-db-2"});
  CHECK(writes_in_situation(s) == Strings{});
}

TEST_CASE("after a background or foreground delete no claim goes until the last pod has") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string opted_in = s.create_class(kOptIn);
  s.run_sets({{.name = "back", .storage_class = opted_in, .replicas = 2},
              {.name = "fore", .storage_class = opted_in, .replicas = 2}});
  s.annotate(kPods, "back-1", kHold, "termination");
  s.annotate(kPods, "fore-1", kHold, "termination");

  s.remove(kSets, "back");
  s.remove(kSets, "fore", Cascade::Foreground);
  s.await_reasons({{"data-back-0", "PodsRemain"},
                   {"data-back-1", "InUse"},
                   {"data-fore-0", "PodsRemain"},
                   {"data-fore-1", "InUse"}});
  expect_deleted_after_canary(s, {});
  CHECK(s.exists(kSets, "fore"));

  s.annotate(kPods, "back-1", kHold, nullptr);
  s.annotate(kPods, "fore-1", kHold, nullptr);
  expect_deleted(s, {{"data-back-0", "SetDeleted"},
                     {"data-back-1", "SetDeleted"},
                     {"data-fore-0", "SetDeleted"},
                     {"data-fore-1", "SetDeleted"}});
}

TEST_CASE("a label on the set overrules its class both ways even after the set is gone") {
  Scenario s;
  Controller controller = s.start({kNoGrace});
  const Keys opt_out{{kOptIn.front().first, "false"}};
  leave_claims_behind(
      s, {{.name = "in", .storage_class = s.create_class(opt_out), .replicas = 2, .labels = kOptIn},
          {.name = "out", .storage_class = s.create_class(kOptIn), .replicas = 2, .labels = opt_out}});
  s.await_reasons({{"data-out-1", "PolicyRetain"}});
  expect_deleted(s, {{"data-in-1", "ScaledDown"}});

  s.remove(kSets, "in");
  s.remove(kSets, "out");
  s.await_reasons({{"data-out-0", "PolicyRetain"}, {"data-out-1", "PolicyRetain"}});
  expect_deleted_after_canary(s, {{"data-in-0", "SetDeleted"}, {"data-in-1", "ScaledDown"}});

  // A process that never saw the set knows its wish too.
  controller.stop();
  CHECK_THAT(s.sweep({kNoGrace}), ContainsSubstring("Dangling but kept: 2 claims"));
  CHECK(s.names(kClaims) == Strings{"data-out-0", "data-out-1"});
}

TEST_CASE("claims retained on a scale-down are reused and all go with their set") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  const std::string storage_class = s.create_class({{kWhenScaled, "retain"}, {kWhenDeleted, "delete"}});
  leave_claims_behind(s, {{.name = "db", .storage_class = storage_class, .replicas = 3}});
  const std::string uid = s.uid(kClaims, "data-db-1");
  s.await_reasons({{"data-db-1", "PolicyRetain"}, {"data-db-2", "PolicyRetain"}});
  expect_deleted_after_canary(s, {});

  s.scale("db", 2);
  s.await_rollout("db");
  CHECK(s.uid(kClaims, "data-db-1") == uid);

  s.remove(kSets, "db");
  expect_deleted(s, {{"data-db-0", "SetDeleted"}, {"data-db-1", "SetDeleted"}, {"data-db-2", "SetDeleted"}});
}

TEST_CASE("leftovers from before the install go only if they have the marker") {
  Scenario s;
  const std::string by_parameter =
      s.create_class(kOptIn, R"({"parameters": {"sts-pvc-selector": "sts-pvc"}})");
  const std::string by_annotation =
      s.create_class({kOptIn.front(), {"claimkeeper.io/sts-pvc-selector", "sts-pvc"}});
  // A set's claims get the labels of its selector.
  const std::string marked = R"({"spec": {"selector": {"matchLabels": {"sts-pvc": "true"}},
                                          "template": {"metadata": {"labels": {"sts-pvc": "true"}}}}})";
  s.run_sets(
      {{.name = "a", .storage_class = by_parameter, .extra = marked},
       {.name = "b", .storage_class = by_annotation, .extra = marked},
       {.name = "c", .storage_class = s.create_class(), .claim_annotations = {{kWhenDeleted, "delete"}}},
       {.name = "unmarked", .storage_class = by_parameter}});
  s.create_claim({.name = "no-ordinal", .storage_class = by_parameter, .labels = {{"sts-pvc", "true"}}});
  for (const std::string& set : s.names(kSets)) s.remove(kSets, set);
  s.await_gone(kPods, {"a-0", "b-0", "c-0", "unmarked-0"});

  const Controller controller = s.start({kNoGrace});
  expect_deleted_after_canary(
      s, {{"data-a-0", "SetDeleted"}, {"data-b-0", "SetDeleted"}, {"data-c-0", "SetDeleted"}});
  s.await_reasons({{"data-unmarked-0", "Unattributed"}, {"no-ordinal", "Unattributed"}});
  CHECK(writes_to(s, "data-unmarked-0").empty());
}

TEST_CASE("the examples for claims work as their comments say") {
  Scenario s;
  const Strings default_provisioners = concat(s.environment(), {"PROVISIONERS="});
  const Strings openebs{"--provisioners=openebs.io/local"};
  const Controller controller({kNoGrace}, default_provisioners);
  kubectl({"apply", "-n", s.name(), "-f", source_path("manifests/examples/claims")});
  REQUIRE(s.names(kSets) == Strings{"cache", "ledger", "queue"});
  for (const std::string& set : s.names(kSets)) s.await_rollout(set);
  const std::string ledger_volume = s.volume_of("data-ledger-2");

  s.scale("cache", 1);
  s.scale("queue", 2);
  s.scale("ledger", 2);
  CHECK_THAT(s.await_event("data-queue-2", "DeletionScheduled")["note"].text(), ContainsSubstring("is 1h."));
  CHECK_THAT(s.await_event("data-ledger-2", "DeletionScheduled")["note"].text(), ContainsSubstring("is 1m."));
  s.label(kClaims, "data-ledger-2", kGracePeriod, "0");
  s.remove(kSets, "queue");
  s.await_reasons({{"data-queue-0", "PolicyRetain"}, {"data-queue-2", "PolicyRetain"}}, openebs);
  expect_deleted(
      s, {{"data-cache-1", "ScaledDown"}, {"data-cache-2", "ScaledDown"}, {"data-ledger-2", "ScaledDown"}});

  s.await_phase(kVolumes, ledger_volume, "Released");
  shell("claimkeeper restore " + s.name() + "/data-ledger-2");
  s.scale("ledger", 3);
  s.await_rollout("ledger");
  CHECK(s.volume_of("data-ledger-2") == ledger_volume);
}

}  // namespace claimkeeper::e2e

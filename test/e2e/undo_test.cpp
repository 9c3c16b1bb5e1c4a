#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "kube/base/files.hpp"
#include "kube/base/text.hpp"
#include "test/e2e/harness/claims.hpp"
#include "test/e2e/harness/clock.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {
namespace {

constexpr const char* kUndo = "claimkeeper.io/undo";
constexpr const char* kRetainedVolume = "claimkeeper.io/retained-volume";
constexpr const char* kRetainClass = R"({"reclaimPolicy": "Retain"})";

Keys deleting(Keys more = {}) {
  more.emplace_back(kWhenScaled, "delete");
  more.emplace_back("claimkeeper.io/when-scaled-to-zero", "delete");
  return more;
}

Keys undoable(const std::string& window, Keys more = {}) {
  more.emplace_back("claimkeeper.io/undo-window", window);
  return deleting(std::move(more));
}

enum class Driver { Run, Sweep };

Driver each_driver() {
  return GENERATE(Driver::Run, Driver::Sweep);
}

// A scenario that a running controller looks after, or else sweeps.
class Storage : public Scenario {
 public:
  explicit Storage(Driver driver, const Strings& flags = {}, Install install = {})
      : Scenario(std::move(install)), flags_(concat({kNoGrace}, flags)) {
    if (driver == Driver::Run) controller.emplace(flags_, environment());
  }

  // One sweep. A running controller needs no prompting.
  void act() {
    if (!controller) swept = sweep(flags_);
  }

  void act_until(const std::string& what, const std::function<bool()>& holds) {
    eventually(what, [&] {
      act();
      return holds();
    });
  }

  void await_freed(const std::string& volume) {
    act_until("the expiry of " + volume, [&] { return note_on(volume).is_null(); });
    await_volume_gone(volume);
  }

  void resize(const Strings& sets, int replicas) const {
    for (const std::string& set : sets) scale(set, replicas);
    for (const std::string& set : sets) await_rollout(set);
  }

  // Scales down until the claim is deleted, and returns its volume.
  std::string lose(const std::string& claim, const std::string& set, int replicas) {
    std::string volume = volume_of(claim);
    resize({set}, replicas);
    act();
    await_gone(kClaims, {claim});
    await_phase(kVolumes, volume, "Released");
    return volume;
  }

  Outcome restore(const std::string& claim, const Strings& flags = {}) const {
    return claimkeeper_as_admin(concat({"restore", name() + "/" + claim}, flags));
  }

  void write(const std::string& claim, const std::string& text) const {
    REQUIRE((std::ofstream(file_on(volume_of(claim))) << text << std::flush).good());
  }
  std::string read(const std::string& claim) const { return read_file(file_on(volume_of(claim))); }
  static std::string file_on(const std::string& volume) { return volume_folder(volume) + "/file"; }

  Json note_on(const std::string& volume) const {
    const std::string text = get(kVolumes, volume)["metadata"]["annotations"][kUndo].text();
    return text.empty() ? Json() : Json::parse(text);
  }

  std::string policy_of(const std::string& volume) const {
    return get(kVolumes, volume)["spec"]["persistentVolumeReclaimPolicy"].text();
  }

  Json planned_volume(const std::string& volume) const {
    const Json current = plan(flags_);
    for (const Json& entry : current["volumes"].items()) {
      if (entry["name"].text() == volume) return entry;
    }
    return {};
  }

  // A volume made by hand for a claim to come.
  std::string reserve_volume(const std::string& claim, const std::string& storage_class,
                             const Keys& annotations = {}) const {
    std::string volume = name() + "-" + claim;
    Json spec = Json::parse(R"({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"],
                                "persistentVolumeReclaimPolicy": "Retain"})");
    spec.at("storageClassName") = storage_class;
    spec.at("claimRef") = Json::object({{"namespace", name()}, {"name", claim}});
    spec.at("csi") = Json::object({{"driver", "stand-in.test"}, {"volumeHandle", volume}});
    create(kVolumes, Json::object({{"metadata", metadata(volume, {}, annotations)}, {"spec", spec}}));
    return volume;
  }

  std::optional<Controller> controller;
  // What the last sweep printed.
  std::string swept;

 private:
  Strings flags_;
};

// The indented lines of a command's output.
Strings commands_in(const std::string& output) {
  Strings commands;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("  ")) commands.push_back(line);
  }
  return commands;
}

void follow_printed_steps(Storage& s, const std::string& claim) {
  const std::string empty_claim = s.uid(kClaims, claim);
  const Outcome refusal = s.restore(claim);
  REQUIRE(refusal.status == 1);
  CHECK_THAT(refusal.err, ContainsSubstring("never replaces a claim"));
  CHECK(s.uid(kClaims, claim) == empty_claim);
  for (const std::string& step : commands_in(refusal.out)) {
    shell(step);
    s.act();
  }
}

WallTime time_in(const Json& value) {
  return parse_rfc3339(value.text()).value_or(WallTime());
}

// Every state of a volume after `earlier`.
std::vector<Json> later_states(const Namespace& ns, const Json& earlier) {
  const std::string events =
      admin()
          .fetch(
              fmt::format("{}?watch=1&timeoutSeconds=1&fieldSelector=metadata.name%3D{}&resourceVersion={}",
                          ns.path(kVolumes), earlier["metadata"]["name"].text(),
                          earlier["metadata"]["resourceVersion"].text()))
          .body;
  std::vector<Json> states;
  for (const std::string_view line : split(events, '\n')) states.push_back(Json::parse(line)["object"]);
  return states;
}

}  // namespace

TEST_CASE("undo: a file survives scale-down, restore and scale-up") {
  Storage s(each_driver(), {"--undo-window=1h"});
  s.run_set({.name = "db",
             .storage_class = s.create_class(kOptIn),
             .replicas = 2,
             .claim_annotations = {{"e2e.test/owner", "ledger team"}}});
  s.write("data-db-1", "the ledger");
  const std::string volume = s.lose("data-db-1", "db", 1);
  CHECK(s.policy_of(volume) == "Retain");

  const std::string event = s.await_event("data-db-1", "ClaimDeleted")["note"].text();
  const std::string command = fmt::format("claimkeeper restore {}/data-db-1 --volume {}", s.name(), volume);
  REQUIRE(event.ends_with(": " + command));
  if (!s.controller) CHECK_THAT(s.swept, ContainsSubstring("to undo: " + command + "\n"));
  const Strings unprotect = commands_in(shell(command));

  const Json restored = s.get(kClaims, "data-db-1")["metadata"];
  CHECK(restored["labels"]["app"].text() == "db");
  CHECK(restored["annotations"]["e2e.test/owner"].text() == "ledger team");
  s.await_reasons({{"data-db-1", "Protected"}});
  s.act();
  CHECK_THAT(s.await_event("data-db-1", "VolumeReverted")["note"].text(), ContainsSubstring(volume));
  CHECK(s.policy_of(volume) == "Delete");
  CHECK(s.note_on(volume).is_null());

  s.resize({"db"}, 2);
  CHECK(s.uid(kClaims, "data-db-1") == restored["uid"].text());
  CHECK(s.read("data-db-1") == "the ledger");

  // Without its mark it is an ordinary claim again.
  REQUIRE(unprotect.size() == 1);
  shell(unprotect.front());
  s.act();
  CHECK(s.lose("data-db-1", "db", 1) == volume);
  CHECK(s.note_on(volume)["claim"]["uid"].text() == restored["uid"].text());
  CHECK(s.note_on(volume)["originalPolicy"].text() == "Delete");
}

TEST_CASE("undo: the printed steps replace an empty claim") {
  Storage s(each_driver());
  s.run_set({.name = "db", .storage_class = s.create_class(undoable("1h")), .replicas = 2});
  s.write("data-db-1", "the ledger");
  s.lose("data-db-1", "db", 1);
  s.resize({"db"}, 2);
  REQUIRE_FALSE(file_exists(Storage::file_on(s.volume_of("data-db-1"))));

  follow_printed_steps(s, "data-db-1");
  s.await_rollout("db");
  CHECK(s.names(kPods) == Strings{"db-0", "db-1"});
  CHECK(s.read("data-db-1") == "the ledger");
}

TEST_CASE("undo: the printed steps lose no higher ordinal and leave the set as it was") {
  Storage s(each_driver());
  s.run_set({.name = "db", .storage_class = s.create_class(undoable("1h"))});
  s.write("data-db-0", "the ledger");
  s.lose("data-db-0", "db", 0);
  // Kubernetes itself would now delete the claims of a scale-down too.
  s.patch(kSets, "db", R"({"metadata": {"annotations": {"claimkeeper.io/keep": "false"}},
                           "spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}})");
  s.resize({"db"}, 2);
  s.write("data-db-1", "newer data");
  const std::string higher = s.uid(kClaims, "data-db-1");
  const Json before = s.get(kSets, "db");

  follow_printed_steps(s, "data-db-0");
  s.await_rollout("db");
  CHECK(s.read("data-db-0") == "the ledger");
  REQUIRE(s.uid(kClaims, "data-db-1") == higher);
  CHECK(s.read("data-db-1") == "newer data");
  const Json after = s.get(kSets, "db");
  CHECK(after["spec"].dump() == before["spec"].dump());
  CHECK(after["metadata"]["labels"].dump() == before["metadata"]["labels"].dump());
  CHECK(after["metadata"]["annotations"].dump() == before["metadata"]["annotations"].dump());
}

TEST_CASE("undo: the printed steps lose no other claim of the same pod") {
  Storage s(Driver::Sweep);
  s.run_set({.name = "db", .storage_class = s.create_class(undoable("1h")), .templates = {"data", "logs"}});
  s.write("data-db-0", "the ledger");
  s.lose("data-db-0", "db", 0);
  s.await_gone(kClaims, {"logs-db-0"});
  s.resize({"db"}, 1);
  const std::string logs = s.uid(kClaims, "logs-db-0");

  follow_printed_steps(s, "data-db-0");
  s.await_rollout("db");
  CHECK(s.read("data-db-0") == "the ledger");
  CHECK(s.uid(kClaims, "logs-db-0") == logs);
}

TEST_CASE("undo: restore chooses among volumes, takes another name and can be run again") {
  Storage s(Driver::Sweep);
  s.run_set({.name = "db", .storage_class = s.create_class(undoable("1h"))});
  s.write("data-db-0", "first");
  const std::string first = s.lose("data-db-0", "db", 0);
  s.resize({"db"}, 1);
  s.write("data-db-0", "second");
  const std::string second = s.lose("data-db-0", "db", 0);

  const Outcome ambiguous = s.restore("data-db-0");
  CHECK(ambiguous.status == 1);
  CHECK_THAT(ambiguous.err,
             ContainsSubstring("--volume " + first) && ContainsSubstring("--volume " + second));
  const Outcome other_claims = s.restore("data-db-7", {"--volume", first});
  CHECK(other_claims.status == 1);
  CHECK_THAT(other_claims.err, ContainsSubstring("no volume named " + first));
  const Strings as_old{"--volume", first, "--as", "old"};
  CHECK_THAT(s.restore("data-db-0", concat(as_old, {"--dry-run"})).out, ContainsSubstring("Would restore"));
  CHECK(s.planned_volume(first)["reason"].text() == "UndoWindow");

  // The chart's account may reserve the volume, but not make the claim.
  const Outcome refused = s.claimkeeper(concat({"restore", s.name() + "/data-db-0"}, as_old));
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, ContainsSubstring("forbidden"));
  CHECK(s.planned_volume(first)["reason"].text() == "Reserved");
  CHECK(s.names(kClaims).empty());

  REQUIRE(s.restore("data-db-0", as_old).status == 0);
  CHECK(s.read("old") == "first");
  const std::string restored = s.uid(kClaims, "old");
  for (const bool still_noted : {true, false}) {
    REQUIRE(s.note_on(first).is_null() != still_noted);
    const Outcome again = s.restore("data-db-0", as_old);
    CHECK(again.status == 0);
    CHECK_THAT(again.out, ContainsSubstring("already restored"));
    s.act();
  }
  CHECK(s.uid(kClaims, "old") == restored);

  REQUIRE(s.restore("data-db-0").status == 0);
  CHECK(s.read("data-db-0") == "second");
}

TEST_CASE("undo: expiry frees the storage, and plan and the metrics show what is left") {
  Storage s(each_driver());
  s.run_sets({{.name = "brief", .storage_class = s.create_class(undoable("2s"))},
              {.name = "long", .storage_class = s.create_class(undoable("1h"))},
              {.name = "retained", .storage_class = s.create_class(undoable("1s"), kRetainClass)}});
  s.write("data-brief-0", "soon gone");
  const std::string brief = s.volume_of("data-brief-0");
  const std::string restorable = s.lose("data-long-0", "long", 0);
  const std::string retained = s.lose("data-retained-0", "retained", 0);
  const WallTime scaled_at = wall_now();
  s.resize({"brief"}, 0);
  s.act_until("the deletion", [&] { return !s.exists(kClaims, "data-brief-0"); });

  s.await_freed(brief);
  CHECK(time_in(s.await_event("data-brief-0", "VolumeExpired")["eventTime"]) >= scaled_at + 2s);
  const Outcome too_late = s.restore("data-brief-0");
  CHECK(too_late.status == 1);
  CHECK_THAT(too_late.err, ContainsSubstring("the window has ended"));
  s.act_until("the end of the other window", [&] { return s.note_on(retained).is_null(); });
  CHECK(s.policy_of(retained) == "Retain");

  const Json waiting = s.planned_volume(restorable);
  const std::string until = waiting["restorableUntil"].text();
  CHECK(time_in(until) > scaled_at + 55min);
  CHECK(time_in(until) <= scaled_at + 1h);
  CHECK(waiting["claim"].text() == "data-long-0");
  CHECK(waiting["action"].text() == "wait");
  CHECK(waiting["reason"].text() == "UndoWindow");
  CHECK(waiting["restorable"].boolean());
  const Json released = s.planned_volume(retained);
  CHECK(released["reason"].text() == "Released");
  CHECK(released["bytes"].integer() == 1 << 30);
  CHECK_FALSE(released["restorable"].boolean());
  CHECK_THAT(s.claimkeeper({"plan"}).out, ContainsSubstring(restorable) && ContainsSubstring(until) &&
                                              ContainsSubstring(retained) &&
                                              ContainsSubstring("Restorable: 1 volume") &&
                                              ContainsSubstring("still taking up storage: 1 volume"));

  if (!s.controller) return;
  s.controller->await_metric("claimkeeper_volumes_expired_total", 2);
  for (const char* state : {"restorable", "released"}) {
    s.controller->await_metric(fmt::format(R"(claimkeeper_volumes{{state="{}"}})", state), 1);
    s.controller->await_metric(fmt::format(R"(claimkeeper_volume_bytes{{state="{}"}})", state), 1 << 30);
  }
}

TEST_CASE("undo: a paused namespace, a paused class and keep each hold expiry") {
  Storage s(each_driver());
  const std::string plain_class = s.create_class(undoable("1s"));
  const std::string paused_class = s.create_class(undoable("1s"));
  s.run_sets({{.name = "plain", .storage_class = plain_class},
              {.name = "kept", .storage_class = plain_class},
              {.name = "paused", .storage_class = paused_class}});
  const std::string plain = s.volume_of("data-plain-0");
  const std::string kept = s.volume_of("data-kept-0");
  const std::string paused = s.volume_of("data-paused-0");
  s.write("data-kept-0", "the ledger");

  // A pause would stop the deletions too, so it begins while a finalizer holds the deleted claims.
  const Strings claims = s.names(kClaims);
  for (const std::string& claim : claims) {
    s.patch(kClaims, claim, R"({"metadata": {"finalizers": ["e2e.test/hold"]}})");
  }
  s.resize({"plain", "kept", "paused"}, 0);
  s.act();
  s.await_reasons({{claims[0], "Terminating"}, {claims[1], "Terminating"}, {claims[2], "Terminating"}});
  s.label(kNamespaces, s.name(), kPaused, "true");
  s.annotate(kClasses, paused_class, kPaused, "true");
  s.annotate(kVolumes, kept, kKeep, "true");
  for (const std::string& claim : claims) s.patch(kClaims, claim, R"({"metadata": {"finalizers": null}})");
  for (const std::string& volume : {plain, kept, paused}) s.await_phase(kVolumes, volume, "Released");

  const WallTime overdue = wall_now() + 1500ms;
  eventually("the end of the windows", [&] { return wall_now() > overdue; });
  s.act();
  CHECK(s.planned_volume(plain)["reason"].text() == "Paused");
  CHECK(s.policy_of(plain) == "Retain");

  s.label(kNamespaces, s.name(), "claimkeeper.io/pause", "true");
  s.label(kNamespaces, s.name(), kPaused, nullptr);
  s.act();
  CHECK(s.planned_volume(plain)["reason"].text() == "InvalidPolicy");
  CHECK(s.policy_of(plain) == "Retain");

  s.label(kNamespaces, s.name(), "claimkeeper.io/pause", nullptr);
  s.await_freed(plain);
  CHECK(s.planned_volume(paused)["reason"].text() == "Paused");
  CHECK(s.policy_of(paused) == "Retain");

  s.annotate(kClasses, paused_class, kPaused, nullptr);
  s.await_freed(paused);
  CHECK(s.planned_volume(kept)["reason"].text() == "Protected");
  REQUIRE(s.restore("data-kept-0").status == 0);
  CHECK(s.read("data-kept-0") == "the ledger");
}

TEST_CASE("undo: a claim in another namespace never binds the volume") {
  Storage s(each_driver());
  const std::string storage_class = s.create_class(undoable("1h"));
  s.run_set({.name = "db", .storage_class = storage_class});
  s.write("data-db-0", "private");
  const Json bound = s.get(kVolumes, s.volume_of("data-db-0"));
  const std::string volume = s.lose("data-db-0", "db", 0);

  const Namespace neighbour;
  neighbour.create_claim({.name = "data-db-0",
                          .storage_class = storage_class,
                          .extra = fmt::format(R"({{"spec": {{"volumeName": "{}"}}}})", volume)});
  neighbour.create_claim({.name = "any", .storage_class = storage_class});
  CHECK(neighbour.volume_of("any") != volume);
  CHECK(s.claimkeeper_as_admin({"restore", neighbour.name() + "/data-db-0", "--volume", volume}).status == 1);
  CHECK(s.restore("data-db-0", {"--as", neighbour.name() + "/copy"}).status == 2);

  REQUIRE(s.restore("data-db-0").status == 0);
  s.act_until("the revert", [&] { return s.note_on(volume).is_null(); });
  CHECK(s.read("data-db-0") == "private");
  CHECK(neighbour.get(kClaims, "data-db-0")["status"]["phase"].text() == "Pending");
  // At the least: noted, released, reserved, bound and reverted.
  const std::vector<Json> states = later_states(s, bound);
  CHECK(states.size() >= 5);
  for (const Json& state : states) CHECK(state["spec"]["claimRef"]["namespace"].text() == s.name());
}

TEST_CASE("undo: a volume that cannot be patched keeps its claim and says why") {
  Storage s(each_driver(), {}, {.values = {"claims.patchVolumes=false"}});
  s.run_sets({{.name = "db", .storage_class = s.create_class(undoable("1h"))},
              {.name = "cache", .storage_class = s.create_class(deleting())}});
  const std::string volume = s.volume_of("data-db-0");
  s.resize({"db", "cache"}, 0);
  if (s.controller) {
    s.controller->await_metric(R"(claimkeeper_claims{action="keep",reason="UndoFailed"})", 1);
  } else {
    const Outcome outcome = s.claimkeeper({"sweep", kNoGrace});
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.out,
               ContainsSubstring("kept claim " + s.name() + "/data-db-0") && ContainsSubstring("UndoFailed"));
  }

  const Json event = s.await_event("data-db-0", "UndoFailed");
  CHECK(event["type"].text() == "Warning");
  CHECK_THAT(event["note"].text(), ContainsSubstring(volume) && ContainsSubstring("forbidden"));
  s.await_gone(kClaims, {"data-cache-0"});
  CHECK(s.get(kClaims, "data-db-0")["metadata"]["deletionTimestamp"].is_null());
  CHECK(s.volume_of("data-db-0") == volume);
  CHECK(s.policy_of(volume) == "Delete");
}

TEST_CASE("undo: the note has its released format, and one from a newer release is left alone") {
  Storage s(Driver::Sweep);
  const std::string storage_class = s.create_class(undoable("7d"));
  s.run_set({.name = "db", .storage_class = storage_class});
  const std::string uid = s.uid(kClaims, "data-db-0");
  const std::string volume = s.lose("data-db-0", "db", 0);

  const Json note = s.note_on(volume);
  const Json expected = Json::parse(fmt::format(R"({{
      "version": 1,
      "claim": {{"namespace": "{0}", "name": "data-db-0", "uid": "{1}", "storageClass": "{2}"}},
      "blueprint": {{
        "metadata": {{"labels": {{"app": "db"}}, "annotations": {{}}}},
        "spec": {{"accessModes": ["ReadWriteOnce"], "resources": {{"requests": {{"storage": "1Gi"}}}},
                  "storageClassName": "{2}", "volumeMode": "Filesystem"}}}},
      "originalPolicy": "Delete", "finalPolicy": "Delete", "notedAt": "{3}", "expiresAt": "{4}"}})",
                                                s.name(), uid, storage_class, note["notedAt"].text(),
                                                format_rfc3339_micro(time_in(note["notedAt"]) + 7 * 24h)));
  CHECK(note.dump() == expected.dump());

  const Json overdue = merged(note, Json::object({{"expiresAt", note["notedAt"]}}));
  s.annotate(kVolumes, volume, kUndo, merged(overdue, Json::object({{"version", 2}})).dump());
  s.act();
  CHECK(s.planned_volume(volume)["reason"].text() == "UnreadableNote");
  CHECK(s.restore("data-db-0").status == 1);

  s.annotate(kVolumes, volume, kUndo, overdue.dump());
  CHECK_THAT(s.sweep({"--dry-run"}), ContainsSubstring("would set volume " + volume + " to Delete"));
  const Json expired = s.planned_volume(volume);
  CHECK(expired["reason"].text() == "Expired");
  CHECK(expired["action"].text() == "delete");
  s.await_freed(volume);
}

TEST_CASE("volumes: retained-volume frees a provisioned volume and never a static one") {
  Storage s(each_driver());
  const Keys frees{{kRetainedVolume, "delete"}};
  const std::string at_once = s.create_class(deleting(frees), kRetainClass);
  const std::string later = s.create_class(undoable("1s", frees), kRetainClass);
  const Strings statics{s.reserve_volume("static-now-0", at_once), s.reserve_volume("static-later-0", later)};
  for (const std::string& volume : statics) s.await_phase(kVolumes, volume, "Available");
  s.run_sets({{.name = "now", .storage_class = at_once, .templates = {"data", "static"}},
              {.name = "later", .storage_class = later, .templates = {"data", "static"}}});
  REQUIRE(Strings{s.volume_of("static-now-0"), s.volume_of("static-later-0")} == statics);
  const std::string freed_at_once = s.volume_of("data-now-0");
  const std::string freed_later = s.volume_of("data-later-0");

  s.resize({"now", "later"}, 0);
  s.act();
  s.await_volume_gone(freed_at_once);
  CHECK_THAT(s.await_event("data-now-0", "ClaimDeleted")["note"].text(), !ContainsSubstring("restore"));
  s.await_gone(kClaims, {"data-later-0", "static-now-0", "static-later-0"});
  s.await_freed(freed_later);
  for (const std::string& volume : statics) {
    s.await_phase(kVolumes, volume, "Released");
    s.act_until("the end of any window", [&] { return s.note_on(volume).is_null(); });
    CHECK(s.policy_of(volume) == "Retain");
    CHECK(s.planned_volume(volume)["reason"].text() == "Released");
  }
}

TEST_CASE("volumes: nothing that a tenant writes gets a Retain volume freed") {
  Storage s(each_driver());
  const Keys frees{{kRetainedVolume, "delete"}};
  const std::string retaining = s.create_class({}, kRetainClass);
  const std::string freeing = s.create_class(frees, kRetainClass);
  // Its claim names the class that frees, which is not the volume's own.
  const std::string borrowed =
      s.reserve_volume("data-borrower-0", retaining, {{"pv.kubernetes.io/provisioned-by", s.provisioner()}});
  s.await_phase(kVolumes, borrowed, "Available");
  s.run_sets({{.name = "opted-in", .storage_class = retaining, .labels = deleting()},
              {.name = "on-set", .storage_class = retaining, .labels = deleting(frees)},
              {.name = "on-claim", .storage_class = retaining, .labels = deleting()},
              {.name = "borrower", .storage_class = freeing, .labels = deleting()},
              {.name = "allowed", .storage_class = freeing, .labels = deleting()}});
  s.label(kClaims, "data-on-claim-0", kRetainedVolume, "delete");
  s.label(kNamespaces, s.name(), kRetainedVolume, "delete");
  REQUIRE(s.volume_of("data-borrower-0") == borrowed);
  const Strings retained{s.volume_of("data-opted-in-0"), s.volume_of("data-on-set-0"),
                         s.volume_of("data-on-claim-0"), borrowed};
  const std::string allowed = s.volume_of("data-allowed-0");

  s.resize({"opted-in", "on-set", "on-claim", "borrower", "allowed"}, 0);
  s.await_reasons({{"data-opted-in-0", "InvalidPolicy"}});
  s.label(kNamespaces, s.name(), kRetainedVolume, nullptr);
  s.act();
  s.await_gone(kClaims, {"data-opted-in-0", "data-borrower-0"});
  s.await_volume_gone(allowed);
  s.await_reasons({{"data-on-set-0", "InvalidPolicy"}, {"data-on-claim-0", "InvalidPolicy"}});
  s.act();
  for (const std::string& volume : retained) {
    CHECK(s.policy_of(volume) == "Retain");
    CHECK(s.note_on(volume).is_null());
  }
}

}  // namespace claimkeeper::e2e

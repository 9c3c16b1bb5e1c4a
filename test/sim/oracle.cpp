#include "test/sim/oracle.hpp"

namespace claimkeeper::sim {
namespace {

constexpr Duration kLiveCheckLifetime = 2s;

// A period that a process measures by its own clock, at its longest.
Duration with_skew(Duration period) {
  return scaled(period, 1 + 2 * kRateSkew);
}

// The reads of one kind that had been answered when the request was sent, newest first.
std::vector<LiveRead> reads_of(const Request& request, Kind kind, std::string_view ns) {
  std::vector<LiveRead> reads;
  for (std::size_t i = request.reads_before; i-- > 0;) {
    const LiveRead& read = request.caller->live_reads[i];
    if (read.kind == kind && read.ns == ns) reads.push_back(read);
  }
  return reads;
}

Object without(Object object, std::initializer_list<const char*> annotations) {
  for (const char* name : annotations) object.annotations.erase(name);
  return object;
}

}  // namespace

Oracle::Oracle(Scheduler& scheduler, History& history, const Scenario& scenario)
    : scheduler_(scheduler), history_(history), scenario_(scenario), sight_(scheduler, history) {
  history.subscribe([this](const Change& change) {
    if (change.object.kind == Kind::Volume) check_not_freed_early(change.object);
  });
}

void Oracle::require(bool kept, std::string_view deed, const Object& object, std::string_view objection) {
  if (!kept) scheduler_.fail(fmt::format("{} {}, though {}", deed, object.str(), objection));
}

void Oracle::on_send(const Request& request) {
  if (!request.is_write() || request.kind == Kind::Lease) return;
  const Caller& caller = *request.caller;
  const auto complain = [&](std::string_view when) {
    scheduler_.fail(fmt::format("{} wrote to {} {}", caller.identity, name_of(request.kind).plural, when));
  };
  if (settled_) complain("in a settled cluster");
  if (caller.role == Role::Controller && scenario_.elects() &&
      (caller.identity != holder_ || request.sent > renewal_sent_ + with_skew(kRenewDeadline))) {
    complain("without a valid lease");
  }
}

void Oracle::note_lease(const Request& request, const Object& lease) {
  const std::string& holder = lease.lease["holderIdentity"].text();
  if (!holder_.empty() && request.caller->identity != holder_) {
    require(scheduler_.now() > renewal_sent_ + with_skew(kRenewDeadline), "took", lease,
            "its holder may still write");
    scheduler_.count("lease taken over");
  }
  if (holder.empty()) scheduler_.count("lease released");
  holder_ = holder;
  renewal_sent_ = request.sent;
}

void Oracle::on_create(const Request& request, const Object& object) {
  if (object.kind == Kind::Lease) return note_lease(request, object);
  require(request.caller->role == Role::Restore && object.kind == Kind::Claim, "created", object,
          "only restore creates anything");
  require(object.has(key::kKeep) && !object.volume.empty(), "restored", object,
          "it is not kept and bound by name");
}

void Oracle::on_update(const Request& request, const Object& before, const Object& after) {
  if (before.kind == Kind::Lease) return note_lease(request, after);
  if (request.caller->role == Role::Restore) return check_restore(before, after);
  if (before.kind == Kind::Volume) return check_volume_write(request, before, after);
  require(before.kind == Kind::Claim, "changed", before, "it is neither a claim nor a volume");
  if (before.kind == Kind::Claim) check_claim_write(before, after);
}

// A round reads everything else and then the sets. Rounds of other namespaces and expiries read classes and
// namespaces too, so of those any since the round before may be this round's.
std::vector<State> Oracle::live_views(const Request& request, const std::string& ns) const {
  const std::vector<LiveRead> rounds = reads_of(request, Kind::Set, ns);
  if (rounds.empty() || request.sent > rounds.front().answered + with_skew(kLiveCheckLifetime)) return {};
  const Time began = rounds.size() > 1 ? rounds[1].answered : Time();

  std::vector<State> views{history_.at(rounds.front().version)};
  for (const Kind kind : {Kind::Pod, Kind::Claim, Kind::Deployment, Kind::DaemonSet, Kind::CronJob, Kind::Job,
                          Kind::Snapshot, Kind::Class, Kind::Namespace}) {
    std::vector<State> completed;
    for (const LiveRead& read : reads_of(request, kind, kind == Kind::Class ? "" : ns)) {
      if (read.asked < began || read.answered > rounds.front().asked) continue;
      for (const State& view : views) completed.emplace_back(view).use(kind, history_.at(read.version)[kind]);
      if (kind != Kind::Class && kind != Kind::Namespace) break;
    }
    views = std::move(completed);
  }
  return views;
}

void Oracle::on_delete(const Request& request, const Object& object) {
  if (object.kind != Kind::Claim || request.caller->role != Role::Controller) {
    return require(false, "deleted", object, "only the controller deletes, and only claims");
  }
  if (object.deleting) return;
  const Biography biography(history_, sight_, scenario_, object);
  Objection objection = "no live check came just before";
  for (const State& view : live_views(request, object.ns)) {
    if (!objection.empty()) objection = biography.objection(view, request.sent);
  }
  require(objection.empty(), "deleted", object, objection);

  deleted_[object.uid] = scheduler_.now();
  scheduler_.count("claim deleted");
  if (is_wanted(history_.now(), object)) {
    scheduler_.count("claim wanted between its live check and its delete");
  }
}

void Oracle::check_claim_write(const Object& before, const Object& after) {
  const auto own = {key::kRecord, key::kSparedAt};
  require(without(before, own) == without(after, own), "changed", before,
          "only two annotations are claimkeeper's");
  require(is_in_scope(history_.now(), before), "wrote to", before, "it is out of scope");
  if (before.setting(key::kRecord) == after.setting(key::kRecord)) return scheduler_.count("claim spared");
  check_record(after);
  if (has_own_record(before)) return;

  bool opted_in = false;
  for (Version version = sight_.horizon(history_.version()); !opted_in && version <= history_.version();
       ++version) {
    opted_in = is_opted_in(history_.at(version), before);
  }
  const Biography biography(history_, sight_, scenario_, before);
  require(opted_in, "wrote to", before, "nothing opted it in");
  require(!biography.is_imported(), "wrote to", before, "it was imported");
  require(biography.has_evidence(), "wrote to", before, "nothing shows that a set made it");
}

// What one leader has recorded of a set's policy, a later one with an older cache must not take back.
void Oracle::check_record(const Object& claim) {
  const Json record = Json::parse(claim.setting(key::kRecord));
  // By a set's UID: the first of its states, from the one on record, that its newest entry can show.
  std::map<std::string, Version> shown;
  for (const Json& entry : record["sets"].items()) {
    const std::string& uid = entry["uid"].text();
    if (uid.empty()) continue;
    Strings labels;
    for (const auto& [name, value] : entry["labels"].members()) labels[name] = value.text();

    const auto matches = [&](const Object& set) { return set.uid == uid && set.labels == labels; };
    Version version = recorded_[{claim.uid, uid}];
    while (version <= history_.version() && !matches(history_.change(version).object)) ++version;
    shown[uid] = std::max(shown[uid], version <= history_.version() ? version : 0);
  }
  // A set's say ends once a later one has wanted the claim. If it returns, it is only one more that must
  // agree.
  std::erase_if(recorded_, [&](const auto& each) {
    const std::string& set = each.first.second;
    if (each.first.first != claim.uid || shown.contains(set)) return false;
    for (Version version = each.second; version <= history_.version(); ++version) {
      const State& state = history_.at(version);
      const bool gone = !state.any(Kind::Set, claim.ns, [&](const Object& it) { return it.uid == set; });
      if (gone && is_wanted(state, claim)) return true;
    }
    return false;
  });
  for (const auto& [uid, version] : shown) {
    require(version > 0, "recorded an older policy of its set on", claim, "a newer one was on record");
    recorded_[{claim.uid, uid}] = version;
  }
}

bool Oracle::look() {
  if (!sight_.look()) return false;
  const State& state = history_.now();
  for (const Object* claim : state[Kind::Claim]) {
    if (claim->deleting || !is_wanted(state, *claim) || !is_in_scope(state, *claim)) continue;
    const bool has_maker =
        state.any(Kind::Set, claim->ns, [claim](const Object& set) { return made(set, *claim); });
    require(has_own_record(*claim) || !has_maker || !is_opted_in(state, *claim), "left", *claim,
            "it lacks its record");
    const Object* volume = state.find(Kind::Volume, "", claim->volume);
    require(volume == nullptr || volume->claim.uid != claim->uid || !volume->has(key::kUndo),
            "left switched the volume of", *claim, "a set wants it");
  }
  return true;
}

void Oracle::expect_settled() {
  settled_ = true;
  for (const Object* claim : history_.now()[Kind::Claim]) {
    require(!Biography(history_, sight_, scenario_, *claim).certainly_due(), "left", *claim, "it is due");
  }
  for (const Object* volume : history_.now()[Kind::Volume]) check_settled(*volume);
}

Reclaim Oracle::original_policy(const Object& volume) const {
  if (!volume.has(key::kProvisionedBy)) return Reclaim::Retain;
  return history_.now().find(Kind::Class, "", volume.storage_class)->reclaim;
}

Reclaim Oracle::final_policy(const Object& volume) const {
  return scenario_.frees_retained_volumes && volume.has(key::kProvisionedBy) ? Reclaim::Delete
                                                                             : original_policy(volume);
}

void Oracle::check_volume_write(const Request& request, const Object& before, const Object& after) {
  Object expected = without(before, {key::kUndo});
  expected.reclaim = after.reclaim;
  require(expected == without(after, {key::kUndo}), "changed", before,
          "only its policy and note are claimkeeper's");
  require(!before.claim.uid.empty(), "changed", before, "it is reserved");

  if (after.has(key::kUndo)) {
    const bool asked_for = scenario_.undo_window > 0s || final_policy(before) != original_policy(before);
    require(asked_for && is_in_scope(history_.now(), before), "switched", before, "nothing opted it in");
    require(!live_views(request, before.claim.scope).empty(), "switched", before,
            "no live check came just before");
    require(after.reclaim == Reclaim::Retain, "noted", before, "its policy is not Retain");
  } else if (before.phase == Phase::Released) {
    check_expiry(request, before, after);
  } else {
    require(after.reclaim == original_policy(before), "reverted", before, "that was not its policy");
  }
}

void Oracle::check_expiry(const Request& request, const Object& before, const Object& after) {
  require(before.has(key::kUndo), "expired", before, "it has no note");
  require(!before.has(key::kKeep), "expired", before, "it is marked to be kept");
  const bool of_noted_claim =
      before.setting(key::kUndo).find('"' + before.claim.uid + '"') != std::string_view::npos;
  require(
      after.reclaim == original_policy(before) || (of_noted_claim && after.reclaim == final_policy(before)),
      "freed", before, "its class does not ask for that");

  // The classes are read just before the namespace.
  bool unpaused = false;
  for (const LiveRead& ns : reads_of(request, Kind::Namespace, before.claim.scope)) {
    if (request.sent > ns.answered + with_skew(kLiveCheckLifetime)) break;
    if (history_.at(ns.version).find(Kind::Namespace, "", ns.ns)->has(key::kPaused)) continue;
    for (const LiveRead& classes : reads_of(request, Kind::Class, "")) {
      if (classes.version < sight_.horizon(ns.version)) break;
      const Object& its_class = *history_.at(classes.version).find(Kind::Class, "", before.storage_class);
      unpaused = unpaused || !(its_class.has(key::kPaused) || its_class.has(key::kTypo));
    }
  }
  require(unpaused, "expired", before, "no live read showed it free of a pause and of typos");
  if (after.reclaim != original_policy(before)) scheduler_.count("retained volume freed");
}

void Oracle::check_restore(const Object& before, const Object& after) {
  if (before.kind == Kind::Claim) {
    return require(without(before, {key::kKeep}) == without(after, {key::kKeep}), "changed", before,
                   "restore only marks it");
  }
  require(before.reclaim == Reclaim::Retain && before.has(key::kUndo), "reserved", before, "it has expired");
  require(after.claim.scope == before.claim.scope && !after.claim.name.empty(), "opened up", before,
          "its data is one namespace's");
  const Object* holder = history_.now().find(Kind::Claim, before.claim.scope, before.claim.name);
  require(holder == nullptr || holder->uid != before.claim.uid, "reserved", before,
          "its claim is still there");
}

// The provisioner may act at any moment once a volume is Released with the policy Delete.
void Oracle::check_not_freed_early(const Object& volume) {
  if (volume.phase != Phase::Released || volume.reclaim != Reclaim::Delete) return;
  const auto deleted = deleted_.find(volume.claim.uid);
  if (deleted == deleted_.end() || scenario_.undo_window == 0s) return;
  // The API gives the time of the release in whole seconds.
  const Time released = std::chrono::floor<std::chrono::seconds>(volume.phase_since);
  const Time now = scheduler_.now();
  require(now + scenario_.clock_error(now) >= released + scenario_.undo_window, "freed", volume,
          "its undo window is not over");
}

void Oracle::check_settled(const Object& volume) {
  const State& state = history_.now();
  const bool noted = volume.has(key::kUndo);
  if (volume.phase == Phase::Bound) {
    const bool terminating = state.find(Kind::Claim, volume.claim.scope, volume.claim.name)->deleting;
    require(terminating || (!noted && volume.reclaim == original_policy(volume)), "left switched", volume,
            "it is in use");
  } else if (volume.phase == Phase::Released) {
    const Object& its_class = *state.find(Kind::Class, "", volume.storage_class);
    const bool held = volume.has(key::kKeep) || its_class.has(key::kPaused) || its_class.has(key::kTypo) ||
                      state.find(Kind::Namespace, "", volume.claim.scope)->has(key::kPaused);
    require(!noted || held, "left a note on", volume, "its undo window is over");
    const Reclaim due = deleted_.contains(volume.claim.uid) ? final_policy(volume) : original_policy(volume);
    require(noted || due == Reclaim::Retain, "leaked", volume, "its storage should have been freed");
  }
}

}  // namespace claimkeeper::sim

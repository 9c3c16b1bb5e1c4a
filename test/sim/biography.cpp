#include "test/sim/biography.hpp"

namespace claimkeeper::sim {
namespace {

bool is_foreign_user(const Object& pod, const Object& claim) {
  return pod.names_in_use(claim.name) && pod.owner && pod.owner->scope == "ReplicaSet";
}

bool has_orphan_of(const State& state, const Object& set) {
  return state.any(Kind::Pod, set.ns,
                   [&](const Object& pod) { return !pod.owner && stem_of(pod.name) == set.name; });
}

}  // namespace

Biography::Biography(const History& history, const Sight& sight, const Scenario& scenario,
                     const Object& claim)
    : history_(history), sight_(sight), scenario_(scenario), claim_(claim), born_(claim.version) {
  while (const Object* earlier = history.at(born_ - 1).find(claim)) born_ = earlier->version;
}

template <class Test>
bool Biography::ever(Version from, Test test) const {
  for (Version version = from; version <= history_.version(); ++version) {
    const Change& change = history_.change(version);
    if ((version == from || change.object.kind != Kind::Lease) && test(change.state)) return true;
  }
  return false;
}

std::vector<Version> Biography::recorded_marks() const {
  std::vector<Version> versions;
  for (const Sight::Mark& mark : sight_.marks()) {
    const Object* then = history_.at(mark.version).find(claim_);
    if (then != nullptr && has_own_record(*then)) versions.push_back(mark.version);
  }
  return versions;
}

Objects Biography::namers(Version from) const {
  Objects sets = history_.at(from)[Kind::Set];
  for (Version version = from + 1; version <= history_.version(); ++version) {
    if (const Object& object = history_.change(version).object; object.kind == Kind::Set) {
      sets.push_back(&object);
    }
  }
  std::erase_if(sets, [this](const Object* set) { return !names(*set, claim_); });
  return sets;
}

bool Biography::is_imported() const {
  const Object& first = history_.change(born_).object;
  const bool copied = first.has(key::kRecord);
  return (copied || has_import_sign(claim_)) &&
         !ever(born_, [this](const State& state) { return is_wanted(state, claim_); });
}

bool Biography::has_evidence() const {
  const Objects sets = namers(born_);
  return ever(born_, [&](const State& state) {
    const Object& claim = *state.find(claim_);
    return has_marker(claim) ||
           std::any_of(sets.begin(), sets.end(), [&](const Object* set) { return made(*set, claim); });
  });
}

bool Biography::was_taken_over() const {
  const std::vector<Version> marks = recorded_marks();
  return std::any_of(marks.begin(), marks.end(), [this](Version seen) {
    return history_.at(seen).any(Kind::Pod, claim_.ns, [this](const Object& pod) {
      return is_foreign_user(pod, claim_);
    }) && !ever(seen, [this](const State& state) { return is_wanted(state, claim_); });
  });
}

// Whether a leader must know that `set`, last seen at `seen`, was deleted with --cascade=orphan.
bool Biography::was_orphaned(const Object& set, Version seen) const {
  Version gone = seen;
  while (history_.at(gone).find(set) != nullptr) ++gone;
  if (history_.change(gone).object.finalizer != kOrphan) return false;
  const auto& marks = sight_.marks();
  return set.finalizer == kOrphan || sight_.saw_change(gone) ||
         std::any_of(marks.begin(), marks.end(), [&](const Sight::Mark& mark) {
           return mark.version >= gone && has_orphan_of(history_.at(mark.version), set);
         });
}

Objection Biography::objection_of_gone_set(const State& view, const Object& set, Version seen) const {
  if (ever(seen,
           [&](const State& state) { return state.find(set) == nullptr && is_wanted(state, claim_); })) {
    return "";
  }
  const Objects later = namers(seen);
  const bool succeeded = std::any_of(later.begin(), later.end(), [&](const Object* each) {
    return each->name == set.name && each->uid != set.uid;
  });
  if (!succeeded && !is_named(view, claim_) && was_orphaned(set, seen)) return "its set was orphaned";

  const bool may_have_successor = succeeded || is_named(view, claim_);
  if (may_have_successor &&
      ever(sight_.horizon(seen), [&](const State& state) { return has_orphan_of(state, set); })) {
    return "";
  }
  Objection objection;
  for (const Object* each : later) {
    if (each->uid != set.uid) continue;
    if (each->finalizer == kOrphan && may_have_successor) return "";
    // An earlier state is an excuse only if the deletion, which shows the last one, may have gone unseen.
    const Change& change = history_.change(each->version);
    const Objection its = objection_of_gone(view, claim_, each);
    if (change.type == Change::Type::Deleted && sight_.saw_change(each->version)) return its;
    if (each == &set || !objection.empty()) objection = its;
  }
  return objection;
}

Objection Biography::objection_of_gone_sets(const State& view) const {
  std::map<std::string, std::pair<const Object*, Version>> last_seen;
  for (const Version seen : recorded_marks()) {
    for (const Object* set : history_.at(seen)[Kind::Set]) {
      if (names(*set, claim_) && view.find(*set) == nullptr) last_seen[set->uid] = {set, seen};
    }
  }
  for (const auto& [uid, sighting] : last_seen) {
    const Objection objection = objection_of_gone_set(view, *sighting.first, sighting.second);
    if (!objection.empty()) return objection;
  }
  return is_named(view, claim_) || some_gone_set_allows(view) ? "" : "no set that it ever had allows it";
}

bool Biography::some_gone_set_allows(const State& view) const {
  Objects sets = namers(born_);
  if (has_marker(claim_)) sets.push_back(nullptr);
  return std::any_of(sets.begin(), sets.end(),
                     [&](const Object* set) { return objection_of_gone(view, claim_, set).empty(); });
}

Duration Biography::shortest_grace_period(const State& view) const {
  const auto with = [this](const Object* set) -> Duration {
    for (const Object* level : {&claim_, set}) {
      if (level != nullptr && level->has(key::kGracePeriod)) {
        return std::chrono::seconds(std::stoi(std::string(level->setting(key::kGracePeriod))));
      }
    }
    return scenario_.grace_period;
  };
  Duration period{};
  if (is_named(view, claim_)) {
    for (const Object* set : view[Kind::Set]) {
      if (names(*set, claim_)) period = std::max(period, with(set));
    }
    return period;
  }
  period = has_marker(claim_) ? with(nullptr) : Duration::max();
  for (const Object* set : namers(born_)) period = std::min(period, with(set));
  return period;
}

Time Biography::earliest_clock() const {
  Time earliest = history_.change(born_).time;
  for (const Sight::Mark& mark : sight_.marks()) {
    const State& state = history_.at(mark.version);
    const Object* then = state.find(claim_);
    if (then != nullptr && !plain_objection(state, *then).empty()) earliest = mark.time;
  }
  return earliest;
}

Objection Biography::objection(const State& view, Time now) const {
  if (const Objection objection = present_objection(view, claim_); !objection.empty()) return objection;
  if (is_imported()) return "it was imported";
  if (!has_evidence()) return "nothing shows that a set made it";
  if (was_taken_over()) return "another workload took it over";
  if (const Objection objection = objection_of_gone_sets(view); !objection.empty()) return objection;
  const bool waited = now - earliest_clock() + scenario_.clock_error(now) >= shortest_grace_period(view);
  return waited ? "" : "its grace period is not over";
}

bool Biography::certainly_due() const {
  const State& state = history_.now();
  if (claim_.deleting || !present_objection(state, claim_).empty()) return false;
  // No objection to a delete, though: volumes are not among the live reads.
  const Object* volume = state.find(Kind::Volume, "", claim_.volume);
  if (volume != nullptr && volume->has(key::kKeep)) return false;

  // A record is written afresh when a set wants the claim, so nothing before that can keep it.
  std::optional<Version> wanted;
  for (const Version seen : recorded_marks()) {
    if (is_wanted(history_.at(seen), claim_)) wanted = seen;
  }
  const Version since = sight_.horizon(wanted.value_or(born_));
  if (!wanted) {
    const bool has_maker =
        state.any(Kind::Set, claim_.ns, [this](const Object& set) { return made(set, claim_); });
    if (has_import_sign(claim_) || !(has_maker || has_marker(claim_))) return false;
    const bool marked = ever(born_, [this](const State& then) { return has_marker(*then.find(claim_)); });
    if (marked && !objection_of_gone(state, claim_, nullptr).empty()) return false;
  }
  const auto may_hold_it = [this](const Object& pod) {
    return is_foreign_user(pod, claim_) || (!pod.owner && stem_of(pod.name) != pod.name);
  };
  if (ever(since, [&](const State& then) { return then.any(Kind::Pod, claim_.ns, may_hold_it); })) {
    return false;
  }
  const Objects sets = namers(since);
  return std::all_of(sets.begin(), sets.end(), [&](const Object* set) {
    return state.find(*set) != nullptr ||
           (set->finalizer != kOrphan && objection_of_gone(state, claim_, set).empty());
  });
}

}  // namespace claimkeeper::sim

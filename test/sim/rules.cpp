#include "test/sim/rules.hpp"

namespace claimkeeper::sim {
namespace {

const Object& class_of(const State& state, const Object& claim) {
  return *state.find(Kind::Class, "", claim.storage_class);
}

bool has_policy_key(const Object& object) {
  const auto is_policy = [](const auto& entry) {
    const std::string& name = entry.first;
    return name == key::kDeleteDangling ||
           (name.starts_with("claimkeeper.io/") && name != key::kRecord && name != key::kSparedAt);
  };
  return std::any_of(object.labels.begin(), object.labels.end(), is_policy) ||
         std::any_of(object.annotations.begin(), object.annotations.end(), is_policy);
}

// "delete", "retain" or nothing.
std::string_view answer(const Object* level, std::string_view question) {
  if (level == nullptr) return {};
  if (level->has(question) || question == key::kWithSnapshots) return level->setting(question);
  const std::string_view shorthand = level->setting(key::kDeleteDangling);
  if (shorthand == "false") return "retain";
  return shorthand == "true" && question != key::kWhenScaledToZero ? "delete" : "";
}

// `set` is null where only the marker speaks for it.
bool allows(const State& state, const Object& claim, const Object* set, std::string_view question) {
  if (answer(set, question) == "retain") return false;
  for (const Object* level : {&claim, set, &class_of(state, claim)}) {
    if (const std::string_view said = answer(level, question); !said.empty()) return said == "delete";
  }
  return false;
}

Objection objection_of_set(const State& state, const Object& claim, const Object* set,
                           std::string_view question) {
  if (set != nullptr && set->has(key::kKeep)) return "its set is marked to be kept";
  if (set != nullptr && set->has(key::kTypo)) return "its set's policy is invalid";
  return allows(state, claim, set, question) ? "" : "its policy is retain";
}

bool is_snapshotted(const State& state, const Object& claim) {
  return state.any(Kind::Snapshot, claim.ns, [&](const Object& it) { return it.names_in_use(claim.name); });
}

}  // namespace

bool names(const Object& set, const Object& claim) {
  const std::string_view stem = stem_of(claim.name);
  return set.ns == claim.ns && stem.ends_with(set.name) &&
         std::any_of(set.templates.begin(), set.templates.end(), [&](const std::string& each) {
           return stem.size() == each.size() + 1 + set.name.size() && stem.starts_with(each);
         });
}

bool is_wanted(const State& state, const Object& claim) {
  return state.any(Kind::Set, claim.ns, [&](const Object& set) {
    return names(set, claim) && set.wants_ordinal(ordinal_of(claim.name));
  });
}

bool is_in_scope(const State& state, const Object& claim) {
  return class_of(state, claim).provisioner == kProvisionerInScope;
}

bool is_opted_in(const State& state, const Object& claim) {
  const Object* its_class = state.find(Kind::Class, "", claim.storage_class);
  return has_policy_key(claim) || (its_class != nullptr && has_policy_key(*its_class)) ||
         state.any(Kind::Set, claim.ns,
                   [&](const Object& set) { return names(set, claim) && has_policy_key(set); });
}

bool has_own_record(const Object& claim) {
  return claim.setting(key::kRecord).find(R"("claim":")" + claim.uid + '"') != std::string_view::npos;
}

bool is_named(const State& state, const Object& claim) {
  return state.any(Kind::Set, claim.ns, [&](const Object& set) { return names(set, claim); });
}

bool made(const Object& set, const Object& claim) {
  return names(set, claim) && claim.setting(key::kApp) == set.name;
}

bool has_marker(const Object& claim) {
  return stem_of(claim.name) != claim.name &&
         (claim.has(key::kMarker) || claim.setting(key::kWhenDeleted) == "delete");
}

bool has_import_sign(const Object& claim) {
  return (claim.has(key::kRecord) && !has_own_record(claim)) || claim.has(key::kVeleroRestore) ||
         !claim.cloned_from.empty() || (!claim.volume.empty() && !claim.has(key::kBoundByController));
}

Objection objection_of_gone(const State& state, const Object& claim, const Object* set) {
  if (is_snapshotted(state, claim) && !allows(state, claim, set, key::kWithSnapshots)) {
    return "it has a snapshot";
  }
  return objection_of_set(state, claim, set, key::kWhenDeleted);
}

Objection plain_objection(const State& state, const Object& claim) {
  if (!is_in_scope(state, claim)) return "it is out of scope";
  if (is_wanted(state, claim)) return "a set wants it";
  if (state.any(Kind::Pod, claim.ns, [&](const Object& pod) { return pod.names_in_use(claim.name); })) {
    return "a pod uses it";
  }
  if (claim.has(key::kKeep)) return "it is marked to be kept";
  if (claim.owner) return "something else owns it";
  const Object& its_class = class_of(state, claim);
  if (claim.has(key::kTypo) || its_class.has(key::kTypo)) return "its policy is invalid";
  if (its_class.has(key::kPaused) || state.find(Kind::Namespace, "", claim.ns)->has(key::kPaused)) {
    return "it is paused";
  }

  for (const Object* set : state[Kind::Set]) {
    if (!names(*set, claim)) continue;
    if (set->deleting) return "its set is still being deleted";
    const Objection objection =
        objection_of_set(state, claim, set, set->replicas == 0 ? key::kWhenScaledToZero : key::kWhenScaled);
    if (!objection.empty()) return objection;
  }
  const auto uses_sibling = [&](const Object& pod) {
    return std::any_of(pod.uses.begin(), pod.uses.end(), [&](const std::string& name) {
      return name != stem_of(name) && stem_of(name) == stem_of(claim.name);
    });
  };
  return !is_named(state, claim) && state.any(Kind::Pod, claim.ns, uses_sibling) ? "pods of its set remain"
                                                                                 : "";
}

Objection present_objection(const State& state, const Object& claim) {
  if (const Objection objection = plain_objection(state, claim); !objection.empty()) return objection;
  for (const Kind kind : {Kind::Deployment, Kind::DaemonSet, Kind::CronJob, Kind::Job, Kind::Claim}) {
    const auto refers = [&](const Object& it) {
      return it.names_in_use(claim.name) || it.cloned_from == claim.name;
    };
    if (state.any(kind, claim.ns, refers)) return "a workload or a clone refers to it";
  }
  const auto keeps_snapshots = [&](const Object& set) {
    return names(set, claim) && !allows(state, claim, &set, key::kWithSnapshots);
  };
  return is_snapshotted(state, claim) && state.any(Kind::Set, claim.ns, keeps_snapshots) ? "it has a snapshot"
                                                                                         : "";
}

}  // namespace claimkeeper::sim

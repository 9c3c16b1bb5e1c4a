#include "controller/claims/decision.hpp"

#include <array>

#include "controller/claims/naming.hpp"
#include "controller/claims/terms.hpp"
#include "kube/base/text.hpp"

namespace claimkeeper::claims {
namespace {

using Row = std::optional<Verdict>;
using Case = Party::Case;

struct Facts {
  const Snapshot& snapshot;
  const kube::Claim& claim;
  const Attribution& owner;
  const Terms& terms;
  const Settings& settings;
  WallTime now;

  WallTime dangling_since() const { return owner.record.dangling_since.value_or(now); }

  bool has_live_set() const {
    return std::any_of(snapshot.sets.begin(), snapshot.sets.end(),
                       [](const auto* set) { return !set->meta.deleting; });
  }

  // The party whose case names the deletion: a live set if there is one.
  const Party& leading_party() const {
    return *std::min_element(terms.parties.begin(), terms.parties.end(),
                             [](const Party& a, const Party& b) { return a.situation() < b.situation(); });
  }

  WallTime due() const {
    Duration longest{};
    for (const Party& party : terms.parties) {
      longest = std::max(longest, terms.grace_period(party, settings).value);
    }
    return dangling_since() + longest;
  }
};

std::string what_happened(const Party& party) {
  if (party.recorded.name.empty()) return "Its StatefulSet is gone";
  if (party.set == nullptr) return fmt::format("StatefulSet {} was deleted", party.recorded.name);
  if (party.situation() == Case::Deleted) {
    return fmt::format("StatefulSet {} is being deleted", party.recorded.name);
  }
  const std::string start =
      party.set->first_ordinal == 0 ? "" : fmt::format(" from ordinal {}", party.set->first_ordinal);
  return fmt::format("StatefulSet {} is scaled to {}{}", party.recorded.name, party.set->replicas, start);
}

std::string origin_of(const Subject& source) {
  if (source.kind.empty()) return "by default";
  return source.kind == kube::Claim::kResource.kind ? "on the claim" : "on " + source.str();
}

Row out_of_scope(const Snapshot& snapshot, const Scope& scope) {
  const kube::Claim& claim = *snapshot.claim;
  const auto because = [](std::string message, Subject cause = {}) {
    return Verdict{Reason::OutOfScope, std::move(message), std::move(cause)};
  };
  if (!scope.has_namespace(claim.meta.ns)) return because("Its namespace is not in --namespaces.");
  if (snapshot.ns == nullptr || snapshot.ns->meta.deleting) return because("Its namespace is being deleted.");
  if (claim.meta.labels.contains(keys::kDisk)) return because("It belongs to a PersistentDisk.");
  if (claim.storage_class.empty()) return because("It has no StorageClass.");
  if (snapshot.storage_class != nullptr && !scope.has_provisioner(snapshot.storage_class->provisioner)) {
    return because(fmt::format("The provisioner of StorageClass {}, {}, is not in --provisioners.",
                               claim.storage_class, snapshot.storage_class->provisioner),
                   Subject::of(*snapshot.storage_class));
  }
  return std::nullopt;
}

Row class_missing(const Facts& facts) {
  if (facts.snapshot.storage_class != nullptr) return std::nullopt;
  return Verdict{Reason::ClassMissing,
                 fmt::format("StorageClass {} does not exist.", quote(facts.claim.storage_class))};
}

Row terminating(const Facts& facts) {
  if (!facts.claim.meta.deleting) return std::nullopt;
  std::vector<std::string> holders;
  for (const std::string_view name : facts.claim.meta.finalizers.items()) {
    holders.push_back(fmt::format("finalizer {}", name));
  }
  Verdict verdict{Reason::Terminating};
  if (!facts.snapshot.users.empty()) {
    verdict.cause = Subject::of(*facts.snapshot.users.front());
    holders.push_back(fmt::format("pod {}", verdict.cause.name));
  }
  verdict.message = holders.empty()
                        ? "It is being deleted."
                        : fmt::format("It is being deleted, and waits for {}.", join(holders, " and "));
  return verdict;
}

Row wanted(const Facts& facts) {
  if (facts.owner.wanted_by == nullptr) return std::nullopt;
  const Subject set = Subject::of(*facts.owner.wanted_by);
  return Verdict{Reason::Wanted, fmt::format("StatefulSet {} wants it.", set.name), set};
}

Row in_use(const Facts& facts) {
  if (facts.snapshot.users.empty()) return std::nullopt;
  const kube::Pod& pod = *facts.snapshot.users.front();
  const std::string_view state = pod.terminated()    ? ", though it has finished"
                                 : pod.meta.deleting ? ", and is terminating"
                                                     : "";
  return Verdict{Reason::InUse, fmt::format("Pod {} uses it{}.", pod.meta.name, state), Subject::of(pod)};
}

Row protection(const Facts& facts) {
  using namespace kube::annotation;
  const kube::ObjectMeta& meta = facts.claim.meta;
  const auto by = [](const Subject& holder, std::string_view key, std::string_view value) {
    return Verdict{Reason::Protected,
                   fmt::format("It is protected by {}{} {}.", key, value, origin_of(holder)), holder,
                   std::string(key)};
  };
  if (is_kept(meta)) return by(facts.terms.claim, keys::kKeep, "");
  for (const Party& party : facts.terms.parties) {
    if (is_on(setting(party.recorded.labels, party.recorded.annotations, keys::kKeep))) {
      return by(party.subject(), keys::kKeep, "");
    }
  }
  if (const kube::Volume* volume = facts.snapshot.volume; volume != nullptr && is_kept(volume->meta)) {
    return by(Subject::of(*volume), keys::kKeep, "");
  }
  if (says(setting(meta, kHelmResourcePolicy), "keep")) {
    return by(facts.terms.claim, kHelmResourcePolicy, ": keep");
  }
  for (const std::string_view option : split(setting(meta, kArgoSyncOptions).value_or(""), ',')) {
    if (says(option, "Delete=false")) return by(facts.terms.claim, kArgoSyncOptions, ": Delete=false");
  }
  return std::nullopt;
}

Row foreign_owner(const Facts& facts) {
  const auto name = split_ordinal(facts.claim.meta.name);
  for (const kube::OwnerReference& owner : facts.claim.meta.owners) {
    const auto is_its_pod = [&](const Party& party) {
      return name && owner.is(kube::Pod::kResource) &&
             owner.name == fmt::format("{}-{}", party.recorded.name, name->ordinal);
    };
    const auto& parties = facts.terms.parties;
    if (owner.is(kube::StatefulSet::kResource) || std::any_of(parties.begin(), parties.end(), is_its_pod)) {
      continue;
    }
    return Verdict{Reason::ForeignOwner, printable(fmt::format("It is owned by {} {} ({}).", owner.kind,
                                                               owner.name, owner.api_version))};
  }
  return std::nullopt;
}

Row taken_over(const Facts& facts) {
  if (!facts.owner.record.taken_over) return std::nullopt;
  return Verdict{Reason::TakenOver,
                 "Another kind of workload has used it since a StatefulSet last wanted it."};
}

Row orphaned(const Facts& facts) {
  if (facts.has_live_set()) return std::nullopt;
  for (const RecordedSet& set : facts.owner.record.sets) {
    if (set.orphaned && !set.name.empty()) {
      return Verdict{
          Reason::Orphaned,
          fmt::format("StatefulSet {} was deleted with --cascade=orphan, and may come back.", set.name)};
    }
  }
  const auto& sets = facts.owner.record.sets;
  if (facts.owner.orphan == nullptr &&
      std::none_of(sets.begin(), sets.end(), [](const auto& set) { return set.orphaned; })) {
    return std::nullopt;
  }
  return Verdict{Reason::Orphaned,
                 "Its StatefulSet left pods behind, as --cascade=orphan does, and may come back."};
}

Row imported(const Facts& facts) {
  if (facts.owner.import_sign.empty()) return std::nullopt;
  return Verdict{Reason::Imported,
                 fmt::format("No StatefulSet was seen to want it, and {}.", facts.owner.import_sign)};
}

Row unattributed(const Facts& facts) {
  if (facts.owner.evidence != Evidence::None) return std::nullopt;
  if (facts.snapshot.sets.empty()) {
    return Verdict{Reason::Unattributed, "Nothing shows that a StatefulSet made it."};
  }
  const Subject set = Subject::of(*facts.snapshot.sets.front());
  return Verdict{
      Reason::Unattributed,
      fmt::format("Its name fits {}, but no selector label shows that the set made it.", set.str()), set};
}

Row invalid_policy(const Facts& facts) {
  const auto check = [](const std::optional<Policy::Problem>& problem, const Subject& holder) -> Row {
    if (!problem) return std::nullopt;
    return Verdict{Reason::InvalidPolicy,
                   fmt::format("Its policy is unclear: {} {}.", holder.str(), problem->description), holder,
                   problem->key};
  };
  if (Row row = check(facts.terms.claim_policy.problem, facts.terms.claim)) return row;
  for (const Party& party : facts.terms.parties) {
    if (Row row = check(party.policy.problem, party.subject())) return row;
  }
  if (Row row = check(facts.terms.class_policy.problem, facts.terms.storage_class)) return row;
  if (const kube::Volume* volume = facts.snapshot.volume) {
    if (Row row = check(find_stray_key(volume->meta), Subject::of(*volume))) return row;
  }
  const kube::Namespace& ns = *facts.snapshot.ns;
  return check(Policy::read(Level::Namespace, ns.meta).problem, Subject::of(ns));
}

Row policy_retain(const Facts& facts) {
  for (const Party& party : facts.terms.parties) {
    // To get this far, an orphaned set must have a live one in its place.
    if (party.recorded.orphaned) continue;
    const Question question = party.question();
    const Sourced<Choice> choice = facts.terms.choice(question, party);
    if (choice.value == Choice::Delete) continue;
    return Verdict{
        Reason::PolicyRetain,
        fmt::format("{}, and {} is retain {}.", what_happened(party), question.key, origin_of(choice.source)),
        choice.source, std::string(question.key)};
  }
  return std::nullopt;
}

Row pods_remain(const Facts& facts) {
  for (const kube::StatefulSet* set : facts.snapshot.sets) {
    if (set->meta.deleting) {
      return Verdict{Reason::PodsRemain,
                     fmt::format("StatefulSet {} is still being deleted.", set->meta.name),
                     Subject::of(*set)};
    }
  }
  if (facts.has_live_set() || facts.snapshot.sibling_user == nullptr) return std::nullopt;
  const Subject pod = Subject::of(*facts.snapshot.sibling_user);
  return Verdict{Reason::PodsRemain,
                 fmt::format("{}, but pod {} still uses one of its claims.",
                             what_happened(facts.leading_party()), pod.name),
                 pod};
}

Row paused(const Facts& facts) {
  const auto check = [](const auto& object) -> Row {
    if (!is_paused(object.meta)) return std::nullopt;
    const Subject holder = Subject::of(object);
    return Verdict{Reason::Paused,
                   fmt::format("{} is paused ({}: {}).", holder.str(), keys::kPaused,
                               quote(setting(object.meta, keys::kPaused).value_or(""))),
                   holder, std::string(keys::kPaused)};
  };
  if (Row row = check(*facts.snapshot.ns)) return row;
  return check(*facts.snapshot.storage_class);
}

Row grace_period(const Facts& facts) {
  const WallTime due = facts.due();
  // A grace period of 0 is over even if another replica's clock, running ahead, started it.
  if (facts.now >= due || due == facts.dangling_since()) return std::nullopt;
  return Verdict{.reason = Reason::GracePeriod,
                 .message = fmt::format("{}; the grace period is {}.", what_happened(facts.leading_party()),
                                        format_duration(due - facts.dangling_since())),
                 .delete_after = due};
}

Row referenced(const Facts& facts) {
  const std::optional<Subject>& referrer = facts.snapshot.referrer;
  if (!referrer) return std::nullopt;
  const bool is_clone = referrer->kind == kube::Claim::kResource.kind;
  return Verdict{Reason::Referenced,
                 is_clone ? fmt::format("Claim {} is still to be cloned from it.", referrer->name)
                          : fmt::format("The pod template of {} names it.", referrer->str()),
                 *referrer};
}

Row has_snapshots(const Facts& facts) {
  const std::optional<Subject>& snapshot = facts.snapshot.volume_snapshot;
  if (!snapshot) return std::nullopt;
  for (const Party& party : facts.terms.parties) {
    const Sourced<Choice> choice = facts.terms.choice(kWithSnapshots, party);
    if (choice.value == Choice::Delete) continue;
    return Verdict{Reason::HasSnapshots,
                   fmt::format("{} was taken from it, and {} is retain {}.", snapshot->str(),
                               keys::kWithSnapshots, origin_of(choice.source)),
                   choice.source, std::string(keys::kWithSnapshots)};
  }
  return std::nullopt;
}

Row budget(const Facts& facts) {
  if (!facts.snapshot.budget_returns) return std::nullopt;
  return Verdict{.reason = Reason::Budget,
                 .message = fmt::format("It is due, but --max-deletions-per-hour={} is used up.",
                                        facts.settings.max_deletions_per_hour),
                 .delete_after = facts.snapshot.budget_returns};
}

Verdict deletion(const Facts& facts) {
  constexpr std::array kReasons{Reason::ScaledDown, Reason::ScaledToZero, Reason::SetDeleted};
  const Party& party = facts.leading_party();
  const Question question = party.question();
  const Subject source = facts.terms.choice(question, party).source;
  return {.reason = kReasons.at(static_cast<std::size_t>(party.situation())),
          .message =
              fmt::format("{}, and {} is delete {}.", what_happened(party), question.key, origin_of(source)),
          .delete_after = facts.due()};
}

// Each row may rely on those before it not having applied.
constexpr std::array kRows{class_missing,  terminating,   wanted,      in_use,   protection,
                           foreign_owner,  taken_over,    orphaned,    imported, unattributed,
                           invalid_policy, policy_retain, pods_remain, paused,   grace_period,
                           referenced,     has_snapshots, budget};

Verdict first_row(const Facts& facts) {
  for (const auto row : kRows) {
    if (Row verdict = row(facts)) return std::move(*verdict);
  }
  return deletion(facts);
}

bool may_write_record(const Facts& facts) {
  if (facts.claim.meta.deleting) return false;
  if (facts.owner.stored) return true;
  return facts.snapshot.storage_class != nullptr && facts.terms.opted_in() &&
         facts.owner.evidence != Evidence::None && facts.owner.import_sign.empty();
}

}  // namespace

Verdict decide(const Snapshot& snapshot, const Settings& settings, WallTime now) {
  if (Row row = out_of_scope(snapshot, settings.scope)) return std::move(*row);

  const Attribution owner = attribute(snapshot);
  const Terms terms = Terms::of(snapshot, owner);
  const Facts facts{snapshot, *snapshot.claim, owner, terms, settings, now};
  Verdict verdict = first_row(facts);

  if (!owner.record.sets.empty() && (owner.evidence != Evidence::None || owner.wanted_by != nullptr)) {
    verdict.set = facts.leading_party().recorded.name;
  }
  verdict.undo_window = terms.undo_window(settings).value;
  verdict.stored_record = owner.stored;
  if (may_write_record(facts)) {
    Record record = owner.record;
    record.dangling_since =
        is_scheduled(verdict.reason) ? std::optional(facts.dangling_since()) : std::nullopt;
    if (record != owner.stored) verdict.new_record = std::move(record);
  }
  return verdict;
}

}  // namespace claimkeeper::claims

#include "controller/claims/terms.hpp"

namespace claimkeeper::claims {
namespace {

template <class T>
Sourced<T> most_specific(const Terms& terms, const Party& party, std::optional<T> Policy::*member,
                         T fallback) {
  if (const auto& value = terms.claim_policy.*member) return {*value, terms.claim};
  if (const auto& value = party.policy.*member) return {*value, party.subject()};
  if (const auto& value = terms.class_policy.*member) return {*value, terms.storage_class};
  return {fallback, {}};
}

}  // namespace

Party::Case Party::situation() const {
  if (set == nullptr || set->meta.deleting) return Case::Deleted;
  return set->replicas == 0 ? Case::ScaledToZero : Case::Scaled;
}

Question Party::question() const {
  if (situation() == Case::Deleted) return kWhenDeleted;
  return situation() == Case::Scaled ? kWhenScaled : kWhenScaledToZero;
}

Subject Party::subject() const {
  return {set == nullptr ? kDeletedSet : kube::StatefulSet::kResource.kind, recorded.name};
}

Terms Terms::of(const Snapshot& snapshot, const Attribution& attribution) {
  Terms terms{.claim = Subject::of(*snapshot.claim),
              .claim_policy = Policy::read(Level::Claim, snapshot.claim->meta)};
  for (const RecordedSet& recorded : attribution.record.sets) {
    terms.parties.push_back({recorded, find_set(snapshot, recorded),
                             Policy::read(Level::Set, recorded.labels, recorded.annotations)});
  }
  if (snapshot.storage_class != nullptr) {
    terms.storage_class = Subject::of(*snapshot.storage_class);
    terms.class_policy = Policy::read(Level::Class, snapshot.storage_class->meta);
  }
  return terms;
}

Sourced<Choice> Terms::choice(Question question, const Party& party) const {
  // A claim template cannot be edited, so the set must be able to overrule what it handed down.
  if (party.policy.*question.answer == Choice::Retain) return {Choice::Retain, party.subject()};
  return most_specific(*this, party, question.answer, Choice::Retain);
}

Sourced<Duration> Terms::grace_period(const Party& party, const Settings& settings) const {
  return most_specific(*this, party, &Policy::grace_period, settings.grace_period);
}

Sourced<Duration> Terms::undo_window(const Settings& settings) const {
  if (class_policy.undo_window) return {*class_policy.undo_window, storage_class};
  return {settings.undo_window, {}};
}

bool Terms::opted_in() const {
  return claim_policy.opts_in || class_policy.opts_in ||
         std::any_of(parties.begin(), parties.end(), [](const Party& party) { return party.policy.opts_in; });
}

}  // namespace claimkeeper::claims

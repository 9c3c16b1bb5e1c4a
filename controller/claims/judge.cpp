#include "controller/claims/judge.hpp"

namespace claimkeeper::claims {

Snapshot Judge::snapshot(const kube::Claim& claim, const Cluster& cluster,
                         const References* references) const {
  Snapshot snapshot = Snapshot::of(claim, cluster);
  if (const auto seen = sightings_.find(claim.meta.key()); seen != sightings_.end()) {
    snapshot.sightings = seen->second;
  }
  if (references != nullptr) references->apply_to(snapshot);
  if (const auto wait = budget_.wait(loop_.now())) snapshot.budget_returns = loop_.wall_now() + *wait;
  return snapshot;
}

Verdict Judge::verdict(const kube::Claim& claim, const Cluster& cluster, const References* references) const {
  return decide(snapshot(claim, cluster, references), settings_, loop_.wall_now());
}

Verdict Judge::verdict_without_budget(const kube::Claim& claim, const Cluster& cluster) const {
  Snapshot facts = snapshot(claim, cluster);
  facts.budget_returns.reset();
  return decide(facts, settings_, loop_.wall_now());
}

void Judge::recorded(const Key& claim, const Verdict& verdict) {
  const auto seen = sightings_.find(claim);
  if (seen == sightings_.end()) return;
  seen->second = {// Out of scope, a clock cannot be cleared, and must not count when the claim comes back.
                  .void_clock = verdict.reason == Reason::OutOfScope ? seen->second.void_clock : std::nullopt,
                  .unwritten_record = seen->second.unwritten_record};
  if (seen->second.empty()) sightings_.erase(seen);
}

}  // namespace claimkeeper::claims

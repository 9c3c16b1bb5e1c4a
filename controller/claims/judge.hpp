#pragma once

#include <map>

#include "controller/claims/budget.hpp"
#include "controller/claims/decision.hpp"
#include "controller/claims/references.hpp"

namespace claimkeeper::claims {

// Calls decide() with what this process alone knows: the time, its sightings and its budget.
class Judge {
 public:
  Judge(Loop& loop, const Settings& settings)
      : loop_(loop), settings_(settings), budget_(settings.max_deletions_per_hour) {}

  Snapshot snapshot(const kube::Claim& claim, const Cluster& cluster,
                    const References* references = nullptr) const;
  Verdict verdict(const kube::Claim& claim, const Cluster& cluster,
                  const References* references = nullptr) const;
  // For a claim whose place in the budget is already taken.
  Verdict verdict_without_budget(const kube::Claim& claim, const Cluster& cluster) const;

  Sightings& sightings(const Key& claim) { return sightings_[claim]; }
  // For a verdict that asks for no new record: what was seen is in the record, or does not matter.
  void recorded(const Key& claim, const Verdict& verdict);
  void forget(const Key& claim) { sightings_.erase(claim); }

  Budget& budget() { return budget_; }

 private:
  Loop& loop_;
  const Settings& settings_;
  Budget budget_;
  std::map<Key, Sightings> sightings_;
};

}  // namespace claimkeeper::claims

#pragma once

#include "test/sim/rules.hpp"
#include "test/sim/scenario.hpp"
#include "test/sim/sight.hpp"

namespace claimkeeper::sim {

// One claim's life, from the true history.
class Biography {
 public:
  Biography(const History& history, const Sight& sight, const Scenario& scenario, const Object& claim);

  // To deleting it now, after live reads that showed `view`.
  Objection objection(const State& view, Time now) const;
  // Whatever a leader saw or missed, it must find the claim due by now.
  bool certainly_due() const;
  // Someone brought it here, and no set has wanted it.
  bool is_imported() const;
  bool has_evidence() const;

 private:
  template <class Test>
  bool ever(Version from, Test test) const;
  // The seen states in which the claim had its own record.
  std::vector<Version> recorded_marks() const;
  // The states of the sets that have named it since `from`.
  Objects namers(Version from) const;

  bool was_taken_over() const;
  bool was_orphaned(const Object& set, Version seen) const;
  Objection objection_of_gone_sets(const State& view) const;
  Objection objection_of_gone_set(const State& view, const Object& set, Version seen) const;
  bool some_gone_set_allows(const State& view) const;
  Duration shortest_grace_period(const State& view) const;
  Time earliest_clock() const;

  const History& history_;
  const Sight& sight_;
  const Scenario& scenario_;
  const Object& claim_;
  Version born_;
};

}  // namespace claimkeeper::sim

#pragma once

#include "controller/claims/reason.hpp"
#include "controller/claims/record.hpp"
#include "controller/claims/snapshot.hpp"

namespace claimkeeper::claims {

struct Verdict {
  Reason reason = Reason::OutOfScope;
  // A sentence for people.
  std::string message;
  // The object, and the key on it, that would have to change for the verdict to.
  Subject cause;
  std::string key;

  // The set that it belongs to, if that is known.
  Symbol set;
  // When it falls due, or fell due, if the action is wait or delete.
  std::optional<WallTime> delete_after;
  Duration undo_window{};

  std::optional<Record> stored_record;
  // Set when the record should be written.
  std::optional<Record> new_record;

  bool has_other_provisioner() const { return reason == Reason::OutOfScope && !cause.kind.empty(); }
  Action action() const { return action_of(reason); }
};

// The decision table. Pure: run, sweep, plan and explain all call it.
Verdict decide(const Snapshot& snapshot, const Settings& settings, WallTime now);

}  // namespace claimkeeper::claims

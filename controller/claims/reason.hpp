#pragma once

#include <cstdint>
#include <string_view>

namespace claimkeeper::claims {

enum class Action : std::uint8_t { Keep, Wait, Delete };

// In the order of the decision table.
enum class Reason : std::uint8_t {
  OutOfScope,
  ClassMissing,
  Terminating,
  Wanted,
  InUse,
  Protected,
  ForeignOwner,
  TakenOver,
  Orphaned,
  Imported,
  Unattributed,
  InvalidPolicy,
  PolicyRetain,
  PodsRemain,
  Paused,
  GracePeriod,
  Referenced,
  HasSnapshots,
  // Not a row of the table: the claim was due, but its volume could not be switched or noted.
  UndoFailed,
  Budget,
  ScaledDown,
  ScaledToZero,
  SetDeleted,
};
inline constexpr std::size_t kReasonCount = static_cast<std::size_t>(Reason::SetDeleted) + 1;

std::string_view to_string(Action action);
std::string_view to_string(Reason reason);

constexpr Action action_of(Reason reason) {
  if (reason > Reason::Budget) return Action::Delete;
  return reason == Reason::GracePeriod || reason == Reason::Budget ? Action::Wait : Action::Keep;
}

// In scope, and neither wanted, used nor on its way out.
constexpr bool dangles(Reason reason) {
  return reason > Reason::InUse;
}

// Its grace clock runs.
constexpr bool is_scheduled(Reason reason) {
  return reason > Reason::Paused;
}

}  // namespace claimkeeper::claims

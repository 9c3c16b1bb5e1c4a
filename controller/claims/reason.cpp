#include "controller/claims/reason.hpp"

#include <array>

namespace claimkeeper::claims {

std::string_view to_string(Action action) {
  constexpr std::array<std::string_view, 3> kNames{"keep", "wait", "delete"};
  return kNames.at(static_cast<std::size_t>(action));
}

std::string_view to_string(Reason reason) {
  constexpr std::array<std::string_view, kReasonCount> kNames{
      "OutOfScope",   "ClassMissing", "Terminating", "Wanted",       "InUse",        "Protected",
      "ForeignOwner", "TakenOver",    "Orphaned",    "Imported",     "Unattributed", "InvalidPolicy",
      "PolicyRetain", "PodsRemain",   "Paused",      "GracePeriod",  "Referenced",   "HasSnapshots",
      "UndoFailed",   "Budget",       "ScaledDown",  "ScaledToZero", "SetDeleted"};
  return kNames.at(static_cast<std::size_t>(reason));
}

}  // namespace claimkeeper::claims

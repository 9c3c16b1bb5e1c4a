#pragma once

#include <array>

#include "controller/claims/attribution.hpp"
#include "controller/common/policy.hpp"

namespace claimkeeper::claims {

// A setting and the object that gave it, which has no kind for a default.
template <class T>
struct Sourced {
  T value;
  Subject source;
};

// One of the settings that are `delete` or `retain`.
struct Question {
  std::string_view key;
  std::optional<Choice> Policy::*answer;
};
inline constexpr Question kWhenScaled{keys::kWhenScaled, &Policy::when_scaled};
inline constexpr Question kWhenScaledToZero{keys::kWhenScaledToZero, &Policy::when_scaled_to_zero};
inline constexpr Question kWhenDeleted{keys::kWhenDeleted, &Policy::when_deleted};
inline constexpr Question kWithSnapshots{keys::kWithSnapshots, &Policy::with_snapshots};
inline constexpr std::array kQuestions{kWhenScaled, kWhenScaledToZero, kWhenDeleted, kWithSnapshots};

// The kind of a Subject that lives on only in the record.
inline constexpr std::string_view kDeletedSet = "the deleted StatefulSet";

// A set that has a say in the claim's fate.
struct Party {
  enum class Case { Scaled, ScaledToZero, Deleted };

  RecordedSet recorded;
  // Null once it is gone.
  const kube::StatefulSet* set = nullptr;
  Policy policy;

  Case situation() const;
  Question question() const;
  Subject subject() const;
};

// The policies that bear on one claim.
struct Terms {
  static Terms of(const Snapshot& snapshot, const Attribution& attribution);

  // The claim, then the set, then the class; but a set's `retain` beats a claim's `delete`.
  Sourced<Choice> choice(Question question, const Party& party) const;
  Sourced<Duration> grace_period(const Party& party, const Settings& settings) const;
  Sourced<Duration> undo_window(const Settings& settings) const;
  bool opted_in() const;

  Subject claim;
  Policy claim_policy;
  std::vector<Party> parties;
  Subject storage_class;
  Policy class_policy;
};

}  // namespace claimkeeper::claims

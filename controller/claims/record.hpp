#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/objects/meta.hpp"

namespace claimkeeper::claims {

// A set as it was last seen. It has no name when only the marker speaks for it.
struct RecordedSet {
  Symbol name;
  kube::Uid uid;
  // Its policy keys, as written.
  StringMap labels;
  StringMap annotations;
  bool orphaned = false;

  bool operator==(const RecordedSet&) const = default;
};

// The annotation claimkeeper.io/record: what must be remembered about a claim once its set is gone.
// A released format: see docs/architecture.md.
struct Record {
  static constexpr int kVersion = 1;

  // Empty if it is unreadable or of another version.
  static std::optional<Record> parse(std::string_view text);
  std::string serialize() const;

  kube::Uid claim;
  // The set that it belongs to, then any others that have named it since a set last wanted it.
  std::vector<RecordedSet> sets;
  bool wanted = false;
  bool taken_over = false;
  std::optional<WallTime> dangling_since;

  bool operator==(const Record&) const = default;
};

}  // namespace claimkeeper::claims

#pragma once

#include <optional>
#include <string>

#include "kube/base/json.hpp"
#include "kube/objects/storage.hpp"

namespace claimkeeper::volumes {

// The annotation claimkeeper.io/undo: what a deleted claim was, and what is to become of its volume.
// A released format: see docs/undo.md.
struct Note {
  static constexpr int kVersion = 1;

  // Empty if it is unreadable or of another version.
  static std::optional<Note> parse(std::string_view text);
  std::string serialize() const;

  kube::ClaimReference claim;
  Symbol storage_class;
  // The claim's metadata and spec, as far as a new claim should have them.
  Json blueprint;
  kube::ReclaimPolicy original_policy = kube::ReclaimPolicy::Retain;
  kube::ReclaimPolicy final_policy = kube::ReclaimPolicy::Retain;
  WallTime noted;
  WallTime expires;

  bool operator==(const Note&) const = default;
};

bool has_note(const kube::Volume& volume);
std::optional<Note> note_of(const kube::Volume& volume);

// Leaves out what belongs to the old object alone: its identity, its binding, its data source, its record.
Json blueprint_of(const Json& whole_claim);

}  // namespace claimkeeper::volumes

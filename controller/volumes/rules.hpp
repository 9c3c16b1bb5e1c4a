#pragma once

#include "controller/common/cluster.hpp"
#include "controller/volumes/note.hpp"

namespace claimkeeper::volumes {

enum class Reason {
  // In use or out of scope, and nothing to report.
  Unconcerned,
  // Without a claim, and with no note.
  Released,
  UnreadableNote,
  // Noted, and still bound to the noted claim.
  AwaitingRelease,
  // Bound to another claim: it gets its original policy back.
  Rebound,
  Reserved,
  Protected,
  Paused,
  InvalidPolicy,
  UndoWindow,
  // It gets its final policy.
  Expired,
};
std::string_view to_string(Reason reason);

struct Verdict {
  Reason reason = Reason::Unconcerned;
  std::string message;
  std::optional<Note> note;
  // `claimkeeper restore` would take it.
  bool restorable = false;
  // The end of the window, which may have passed while something holds the volume.
  std::optional<WallTime> expires;
  // To set when the note is removed.
  kube::ReclaimPolicy policy = kube::ReclaimPolicy::Retain;

  // It has no claim and still takes up storage.
  bool idle() const {
    return reason != Reason::Unconcerned && reason != Reason::AwaitingRelease && reason != Reason::Rebound;
  }
};

// Pure. Of `cluster` it reads the classes and namespaces.
Verdict decide(const kube::Volume& volume, const Cluster& cluster, const Scope& scope, WallTime now);

// Whether decide() could find it anything but Unconcerned.
bool may_concern(const kube::Volume& volume);

// Whether any volume of this class may be freed under claimkeeper.io/retained-volume.
bool frees_retained_volumes(const kube::StorageClass& storage_class);

// The note to write before `claim` is deleted, without its blueprint. Empty if its volume needs none.
// Throws std::runtime_error if it needs one and cannot have it.
std::optional<Note> note_for(const kube::Claim& claim, const kube::Volume& volume, const Cluster& cluster,
                             Duration window, WallTime now);

}  // namespace claimkeeper::volumes

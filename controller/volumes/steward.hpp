#pragma once

#include "controller/common/controller.hpp"
#include "controller/volumes/rules.hpp"

namespace claimkeeper::volumes {

// Every write to a volume that `run` and `sweep` make.
//
// A note and a revert need no lock between them. Each delete attempt first writes a new note, and a revert
// first writes to the claim. All four writes are conditional, so whichever pair comes second fails.
class Steward {
 public:
  // Whether the claim is about to be deleted, as far as this process knows.
  using IsDue = std::function<bool(const kube::Claim&)>;

  // Where no watch would bring news of a keep, each volume is read before its claim is deleted.
  enum class Volumes { Watched, ListedOnce };

  explicit Steward(const Context& context, Volumes volumes = Volumes::Watched);

  // Before `claim` is deleted: switches its volume to Retain and notes it, if it needs that. `live` holds
  // the classes as just read.
  Task<std::optional<Note>> prepare(Ptr<kube::Claim> claim, const Cluster& live, Duration window,
                                    kube::Options options);

  // Acts on a verdict drawn from the cache. Returns whether it removed the note.
  Task<bool> settle(Ptr<kube::Volume> volume, Verdict verdict, IsDue is_due);

 private:
  Task<bool> spare(Note note, IsDue is_due);
  Task<> expire(Ptr<kube::Volume> volume, Verdict cached);
  Task<> remove_note(Ptr<kube::Volume> volume, Verdict verdict, std::string_view headline, Event event,
                     kube::Options options = kube::Options());

  const Context& context_;
  Volumes volumes_;
  prometheus::Counter& expired_;
};

}  // namespace claimkeeper::volumes

#pragma once

#include "controller/claims/judge.hpp"
#include "controller/volumes/steward.hpp"

namespace claimkeeper::claims {

struct Outcome {
  enum class Kind {
    Deleted,
    // The live verdict is Referenced or HasSnapshots, or it is UndoFailed.
    Held,
    // The live reads disagree with the cache, or the claim changed under the delete.
    Outdated,
    // The cache no longer finds it due.
    NotDue,
    // The round ran out first, or its delete was called off.
    NotReached,
    Failed,
  };

  Kind kind;
  Ptr<kube::Claim> claim;
  Verdict verdict;
  std::string error;
  // Of a failure: the server was away, and trying again soon may work.
  bool transient = false;
  // Of a deletion: the note on its volume.
  std::optional<volumes::Note> note;
};

// The only place that deletes a dangling claim.
class Reaper {
 public:
  using Report = std::function<void(const Outcome&)>;
  // Whether a round's live check was still good when the round ended.
  enum class End { InTime, RanOut };

  Reaper(const Context& context, Judge& judge, volumes::Steward::Volumes volumes);

  // One live check of a namespace, then as many of the deletions as its lifetime allows. Claims that it never
  // gets to are not reported. If a read fails it throws, having deleted nothing.
  Task<End> round(Symbol ns, std::vector<Key> due, Report report);

 private:
  struct Live;

  Task<> read(Live& live, Symbol ns);
  Task<> reap(const Live& live, Ptr<kube::Claim> claim, kube::Lane lane, Report report);
  Task<> carry_out(const Live& live, Outcome& outcome, kube::Lane lane);
  Outcome compare(const Live& live, const Ptr<kube::Claim>& claim) const;
  void announce(const Outcome& outcome);

  const Context& context_;
  Judge& judge_;
  volumes::Steward steward_;
};

// For a round that ran out before it had dealt with any claim.
std::runtime_error too_slow(const Symbol& ns);

// The command that would bring a deleted claim back. Empty if nothing can.
std::string restore_command(const Outcome& outcome);

}  // namespace claimkeeper::claims

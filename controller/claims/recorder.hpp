#pragma once

#include "controller/claims/judge.hpp"
#include "controller/common/controller.hpp"

namespace claimkeeper::claims {

// Writes records, and says when that schedules or cancels a deletion.
class Recorder {
 public:
  Recorder(const Context& context, Judge& judge) : context_(context), judge_(judge) {}

  // A record outlives its set and cannot be checked then. So before one takes anything new from cached sets,
  // this reads them, and throws CacheBehind if they differ. Call it with nothing awaited since the verdict.
  Task<> confirm_sets(Ptr<kube::Claim> claim, Verdict verdict);
  // A claim has appeared, so sets read earlier may have been gone before it was made.
  void forget_confirmations();

  Task<> write(Ptr<kube::Claim> claim, Verdict verdict);
  void warn(const kube::Claim& claim, const Verdict& verdict) const;

 private:
  struct Confirmation {
    kube::StatefulSet set;
    MonoTime read_at;
  };

  Task<> confirm(kube::StatefulSet cached);

  const Context& context_;
  Judge& judge_;
  std::map<Key, Confirmation> confirmations_;
  std::uint64_t arrivals_ = 0;
};

// Whether they differ in nothing that a rule reads. A set's status changes its version all the time.
bool same_facts(kube::StatefulSet a, const kube::StatefulSet& b);

}  // namespace claimkeeper::claims

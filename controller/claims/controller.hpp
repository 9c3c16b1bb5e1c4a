#pragma once

#include <map>
#include <set>

#include "controller/claims/reaper.hpp"
#include "controller/claims/recorder.hpp"
#include "controller/claims/tally.hpp"
#include "controller/claims/triggers.hpp"
#include "informers/worker.hpp"

namespace claimkeeper::claims {

// Two queues. One judges single claims from the caches and keeps their records. The other takes a namespace
// at a time through a live check, for all the claims that are due in it.
class ClaimController final : public Controller {
 public:
  explicit ClaimController(const Context& context);

  Task<> run() override;
  void queue_everything() override;
  Duration longest_running() const override;

  bool is_due(const kube::Claim& claim) const;
  // The listener hears of each claim that was due and no longer is.
  void on_spared(std::function<void(const kube::Claim&)> listener) { on_spared_ = std::move(listener); }

 private:
  // A due claim that a round did not delete waits before it costs another.
  struct Setback {
    enum class Cause { CacheBehind, Outage, Refused, Held };

    Cause cause = Cause::CacheBehind;
    // If held: shown in place of the cached verdict's reason.
    Reason held_as = Reason::Referenced;
    MonoTime retry_at;
    int count = 0;
  };

  void claim_changed(const Change<kube::Claim>& change);
  void affected(const kube::Claim& claim);
  void note_interruption(const kube::Claim& claim);

  Task<> reconcile(Key key);
  Reason track(const kube::Claim& claim, const Verdict& verdict);
  void warn_once(const kube::Claim& claim, const Verdict& verdict);
  void acted_on(const Ptr<kube::Claim>& claim);

  Task<> reap(Key ns);
  void settle(const Outcome& outcome);
  Setback& set_back(const Key& claim, Setback::Cause cause, Duration first_wait, Duration longest_wait);
  void set_due(const Key& claim, bool due);

  const Context& context_;
  std::function<void(const kube::Claim&)> on_spared_;
  Judge judge_;
  Recorder recorder_;
  Reaper reaper_;
  Tally tally_;
  Triggers triggers_;

  std::set<Key> due_;
  std::set<Key> over_budget_;
  std::map<Key, Setback> setbacks_;
  // Written to or deleted in the state that the cache still shows.
  std::set<Key> acted_on_;
  // Hashes of the last warning about each claim.
  std::map<Key, std::uint64_t> warned_;
  informers::Worker claims_;
  informers::Worker deletions_;
};

}  // namespace claimkeeper::claims

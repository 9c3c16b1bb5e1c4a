#include "controller/claims/controller.hpp"

#include "controller/claims/attribution.hpp"
#include "controller/common/policy.hpp"
#include "kube/base/text.hpp"

namespace claimkeeper::claims {
namespace {

using kube::Claim;

constexpr std::size_t kClaimsAtOnce = 8;
// Namespaces that shared the rate limit would each need more rounds, so they take turns; but one that hangs
// holds up the next for no longer than this.
constexpr Duration kNamespaceHeadStart = 3s;
constexpr std::size_t kNamespacesAtOnce = 4;

// Spares parsing every record in the cluster at once.
bool may_have_clock(const Claim& claim) {
  return claim.meta.annotations.find(keys::kRecord).value_or("").find("danglingSince") !=
         std::string_view::npos;
}

bool same_policy(const Claim& a, const Claim& b) {
  return a.meta.labels == b.meta.labels &&
         a.meta.annotations.only(is_policy_key) == b.meta.annotations.only(is_policy_key);
}

}  // namespace

ClaimController::ClaimController(const Context& context)
    : context_(context),
      judge_(context.loop, context.settings),
      recorder_(context, judge_),
      reaper_(context, judge_, volumes::Steward::Volumes::Watched),
      tally_(context.metrics),
      triggers_(context.cluster, judge_, [this](const Claim& claim) { affected(claim); }),
      claims_(context.loop, context.metrics, "claims", [this](Key key) { return reconcile(std::move(key)); }),
      deletions_(context.loop, context.metrics, "deletions", [this](Key ns) { return reap(std::move(ns)); }) {
  context.cluster.claims.subscribe([this](const Change<Claim>& change) { claim_changed(change); });
}

Task<> ClaimController::run() {
  TaskGroup queues(context_.loop);
  queues.spawn(claims_.run(kClaimsAtOnce));
  queues.spawn(deletions_.run(kNamespacesAtOnce, kNamespaceHeadStart));
  co_await queues.join();
}

void ClaimController::queue_everything() {
  due_.clear();
  for (const Ptr<Claim>& claim : context_.cluster.claims) {
    claims_.add(claim->meta.key());
    if (context_.leading() && may_have_clock(*claim)) note_interruption(*claim);
  }
}

Duration ClaimController::longest_running() const {
  return std::max(claims_.longest_running(), deletions_.longest_running());
}

bool ClaimController::is_due(const Claim& claim) const {
  const std::optional<Reason> reason = tally_.reason_for(claim.meta.key());
  const auto setback = setbacks_.find(claim.meta.key());
  // Between refused attempts its volume is reverted, in case someone else deletes the claim meanwhile.
  const bool refused = setback != setbacks_.end() && setback->second.cause == Setback::Cause::Refused &&
                       !due_.contains(claim.meta.key());
  return reason && action_of(*reason) == Action::Delete && !refused;
}

void ClaimController::claim_changed(const Change<Claim>& change) {
  const Key key = change.latest().meta.key();
  acted_on_.erase(key);
  if (!change.after) {
    judge_.forget(key);
    tally_.erase(key);
    due_.erase(key);
    over_budget_.erase(key);
    setbacks_.erase(key);
    warned_.erase(key);
    return;
  }
  if (!change.before) recorder_.forget_confirmations();
  const auto setback = setbacks_.find(key);
  if (setback != setbacks_.end() && setback->second.cause != Setback::Cause::CacheBehind && change.before &&
      same_policy(*change.before, *change.after)) {
    claims_.add(key);  // Such as our own write of the record, which is no reason for another round.
  } else {
    affected(*change.after);
  }
}

void ClaimController::affected(const Claim& claim) {
  const Key key = claim.meta.key();
  claims_.add(key);
  if (const auto setback = setbacks_.find(key); setback != setbacks_.end()) setback->second.retry_at = {};

  const std::optional<Reason> last = tally_.reason_for(key);
  if (last && is_scheduled(*last)) note_interruption(claim);
}

// Whatever stops a running clock may be over before the record says so.
void ClaimController::note_interruption(const Claim& claim) {
  const Snapshot snapshot = judge_.snapshot(claim, context_.cluster);
  const std::optional<Record> record = own_record(claim, snapshot.sightings);
  if (!record || !record->dangling_since) return;
  if (!is_scheduled(decide(snapshot, context_.settings, context_.loop.wall_now()).reason)) {
    judge_.sightings(claim.meta.key()).void_clock = record->dangling_since;
  }
}

Task<> ClaimController::reconcile(Key key) {
  const Ptr<Claim> claim = context_.cluster.claims.find(key);
  if (!claim) co_return;
  const Verdict verdict = judge_.verdict(*claim, context_.cluster);
  const Reason reason = track(*claim, verdict);
  if (acted_on_.contains(key)) co_return;
  // A claim can seem out of scope only because its namespace has not reached the cache.
  if (!verdict.new_record && context_.cluster.namespaces.named(key.ns)) judge_.recorded(key, verdict);
  if (!context_.leading()) co_return;
  if (verdict.stored_record && verdict.stored_record->dangling_since && !is_scheduled(verdict.reason)) {
    note_interruption(*claim);
  }

  const auto setback = setbacks_.find(key);
  const Duration wait =
      setback == setbacks_.end() ? Duration() : setback->second.retry_at - context_.loop.now();
  const bool due = verdict.action() == Action::Delete && wait <= Duration::zero();
  set_due(key, due);
  if (due) co_return;  // A claim that is about to go needs no record.

  if (verdict.action() == Action::Delete) claims_.add_after(key, wait);
  if (reason == Reason::InvalidPolicy) warn_once(*claim, verdict);
  if (!verdict.new_record) co_return;
  co_await recorder_.confirm_sets(claim, verdict);
  co_await recorder_.write(claim, verdict);
  if (!context_.dry_run()) acted_on(claim);
}

// Returns the reason as it is shown.
Reason ClaimController::track(const Claim& claim, const Verdict& verdict) {
  const Key key = claim.meta.key();
  Reason reason = verdict.reason;
  if (verdict.action() != Action::Delete) {
    setbacks_.erase(key);
    due_.erase(key);
    if (context_.dry_run()) acted_on_.erase(key);
  } else if (const auto setback = setbacks_.find(key); setback != setbacks_.end()) {
    if (setback->second.cause == Setback::Cause::Held) reason = setback->second.held_as;
  }
  if (reason == Reason::Budget) {
    over_budget_.insert(key);
  } else {
    over_budget_.erase(key);
  }
  if (verdict.action() == Action::Wait) {
    claims_.add_after(key,
                      std::min(verdict.delete_after.value() - context_.loop.wall_now(), kLongestWallWait));
  }
  if (reason != Reason::InvalidPolicy && reason != Reason::UndoFailed) warned_.erase(key);

  const bool was_due = is_due(claim);
  tally_.set(claim, reason);
  if (was_due && !is_due(claim) && on_spared_) on_spared_(claim);
  return reason;
}

void ClaimController::warn_once(const Claim& claim, const Verdict& verdict) {
  const std::uint64_t hash = stable_hash(verdict.message);
  if (std::exchange(warned_[claim.meta.key()], hash) != hash) recorder_.warn(claim, verdict);
}

void ClaimController::acted_on(const Ptr<Claim>& claim) {
  if (context_.cluster.claims.find(claim->meta.key()) == claim) acted_on_.insert(claim->meta.key());
}

void ClaimController::set_due(const Key& claim, bool due) {
  if (!due) {
    due_.erase(claim);
  } else if (due_.insert(claim).second) {
    deletions_.add(cluster_key(claim.ns));
  }
}

Task<> ClaimController::reap(Key ns) {
  const auto due_in_namespace = [this, &ns] {
    std::vector<Key> keys;
    for (auto each = due_.lower_bound({ns.name, {}}); each != due_.end() && each->ns == ns.name; ++each) {
      keys.push_back(*each);
    }
    return keys;
  };
  std::vector<Key> due = due_in_namespace();
  if (due.empty() || !context_.leading()) co_return;

  bool progressed = false;
  const Reaper::Report report = [this, &progressed](const Outcome& outcome) {
    progressed = progressed || outcome.kind != Outcome::Kind::NotReached;
    settle(outcome);
  };
  const Reaper::End end = co_await reaper_.round(ns.name, std::move(due), report);
  // A deletion that did not happen has given its share back.
  if (!judge_.budget().wait(context_.loop.now())) {
    for (const Key& key : over_budget_) claims_.add(key);
  }
  if (due_in_namespace().empty() || !context_.leading()) co_return;
  if (!progressed && end == Reaper::End::RanOut) throw too_slow(ns.name);
  deletions_.add(ns);
}

void ClaimController::settle(const Outcome& outcome) {
  using Kind = Outcome::Kind;
  const Key key = outcome.claim->meta.key();
  const Ptr<Claim> cached = context_.cluster.claims.find(key);
  if (outcome.kind == Kind::NotReached || !cached || cached->meta.uid != outcome.claim->meta.uid) return;
  due_.erase(key);
  claims_.add(key);

  if (outcome.kind == Kind::Deleted) {
    setbacks_.erase(key);
    acted_on(outcome.claim);
  } else if (outcome.kind == Kind::Held) {
    if (outcome.verdict.reason == Reason::UndoFailed) warn_once(*cached, outcome.verdict);
    set_back(key, Setback::Cause::Held, 1min, 15min).held_as = outcome.verdict.reason;
  } else if (outcome.kind == Kind::Outdated) {
    log::debug("the cache is behind; not deleting",
               {{"claim", key.str()}, {"live", to_string(outcome.verdict.reason)}});
    set_back(key, Setback::Cause::CacheBehind, 100ms, 30s);
  } else if (outcome.kind == Kind::Failed) {
    deletions_.report_failure(key, outcome.error);
    set_back(key, outcome.transient ? Setback::Cause::Outage : Setback::Cause::Refused, 1s,
             outcome.transient ? 5s : 15min);
    if (on_spared_ && !is_due(*cached)) on_spared_(*cached);
  }
}

ClaimController::Setback& ClaimController::set_back(const Key& claim, Setback::Cause cause,
                                                    Duration first_wait, Duration longest_wait) {
  Setback& setback = setbacks_[claim];
  if (std::exchange(setback.cause, cause) != cause) setback.count = 0;
  setback.retry_at = context_.loop.now() + backoff(setback.count++, first_wait, longest_wait);
  return setback;
}

}  // namespace claimkeeper::claims

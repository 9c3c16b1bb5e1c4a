#include "controller/claims/reaper.hpp"

#include "controller/claims/naming.hpp"
#include "informers/informers.hpp"
#include "informers/worker.hpp"
#include "kube/base/text.hpp"

namespace claimkeeper::claims {
namespace {

using kube::Claim;
using Kind = Outcome::Kind;

constexpr std::size_t kDeletionsAtOnce = 16;
constexpr MetricName kDeleted{"claimkeeper_claims_deleted_total", "Claims deleted."};
constexpr MetricName kReclaimed{"claimkeeper_reclaimed_bytes_total", "The capacity of the claims deleted."};

prometheus::Counter& deleted_counter(Metrics& metrics, Reason reason) {
  return metrics.counter(kDeleted, {{"reason", std::string(to_string(reason))}});
}

// The delete was refused or never sent, as opposed to unanswered.
bool certainly_failed(const std::exception& error) {
  return !kube::is_transient(error) && dynamic_cast<const DecodeError*>(&error) == nullptr;
}

}  // namespace

struct Reaper::Live {
  Cluster cluster;
  References references;
  MonoTime expires;
};

Reaper::Reaper(const Context& context, Judge& judge, volumes::Steward::Volumes volumes)
    : context_(context), judge_(judge), steward_(context, volumes) {
  for (const Reason reason : {Reason::ScaledDown, Reason::ScaledToZero, Reason::SetDeleted}) {
    deleted_counter(context.metrics, reason);
  }
  context.metrics.counter(kReclaimed);
}

Task<Reaper::End> Reaper::round(Symbol ns, std::vector<Key> due, Report report) {
  Live live;
  co_await read(live, ns);

  TaskGroup deletions(context_.loop);
  // The first goes at once, so that a round is never wholly spent waiting under a low rate limit.
  kube::Lane lane = kube::Lane::Urgent;
  for (const Key& key : due) {
    co_await deletions.until_fewer_than(kDeletionsAtOnce);
    if (context_.loop.now() > live.expires || !context_.leading()) break;
    const Ptr<Claim> claim = context_.cluster.claims.find(key);
    if (claim) deletions.spawn(reap(live, claim, std::exchange(lane, kube::Lane::Normal), report));
  }
  co_await deletions.join();
  co_return context_.loop.now() > live.expires ? End::RanOut : End::InTime;
}

Task<> Reaper::read(Live& live, Symbol ns) {
  informers::Informers lists(context_.loop, context_.client);
  lists.add(live.cluster.classes);
  lists.add(live.cluster.pods, {.namespaces = {ns}, .filter = concerns_claims});
  const kube::ObjectHandler take_claim = [&live](const kube::Value& value) {
    live.references.add(Claim::decode(value));
  };
  std::optional<kube::Namespace> its_namespace;

  TaskGroup reads(context_.loop);
  reads.spawn(lists.load());
  reads.spawn(live.references.load(context_.loop, context_.client, ns));
  reads.spawn(context_.client.list_current(Claim::kResource, ns, take_claim));
  reads.spawn(assign_result(context_.client.get<kube::Namespace>(cluster_key(ns)), its_namespace));
  co_await reads.join();
  if (its_namespace) live.cluster.namespaces.put(std::move(*its_namespace));

  // Last: a pod made after the pods were read comes from a set that wanted the claim before this read.
  informers::Informers sets(context_.loop, context_.client);
  sets.add(live.cluster.sets, {.namespaces = {ns}, .lane = kube::Lane::Urgent});
  co_await sets.load();
  for (const auto& set : live.cluster.sets) live.references.add(*set);
  live.expires = context_.loop.now() + kLiveReadLifetime;
}

Outcome Reaper::compare(const Live& live, const Ptr<Claim>& claim) const {
  Verdict cached = judge_.verdict(*claim, context_.cluster);
  if (cached.action() != Action::Delete) return {Kind::NotDue, claim, std::move(cached)};
  Verdict current = judge_.verdict(*claim, live.cluster, &live.references);
  if (current.reason == cached.reason) return {Kind::Deleted, claim, std::move(current)};
  const bool held = current.reason == Reason::Referenced || current.reason == Reason::HasSnapshots;
  return {held ? Kind::Held : Kind::Outdated, claim, std::move(current)};
}

Task<> Reaper::reap(const Live& live, Ptr<Claim> claim, kube::Lane lane, Report report) {
  Outcome outcome = compare(live, claim);
  if (outcome.kind == Kind::Deleted) co_await carry_out(live, outcome, lane);
  if (outcome.kind == Kind::Deleted) announce(outcome);
  report(outcome);
}

Task<> Reaper::carry_out(const Live& live, Outcome& outcome, kube::Lane lane) {
  const Ptr<Claim> claim = outcome.claim;
  const kube::Options options{
      .lane = lane, .guard = [&] {
        if (context_.loop.now() > live.expires) throw kube::Vetoed("the live check is too old");
        if (judge_.verdict_without_budget(*claim, context_.cluster).reason != outcome.verdict.reason) {
          throw kube::Vetoed("the claim is no longer due");
        }
      }};
  const MonoTime began = context_.loop.now();
  judge_.budget().spend(began);

  bool prepared = false;
  try {
    outcome.note = co_await steward_.prepare(claim, live.cluster, outcome.verdict.undo_window, options);
    prepared = true;
    if (!context_.dry_run()) co_await context_.client.remove(Claim::kResource, claim->meta, options);
  } catch (const std::runtime_error& error) {
    if (!prepared || certainly_failed(error)) judge_.budget().refund(began);
    outcome.error = error.what();
    outcome.transient = kube::is_transient(error);
    if (dynamic_cast<const kube::Vetoed*>(&error) != nullptr) {
      outcome.kind = Kind::NotReached;
    } else if (informers::is_outdated(error)) {
      outcome.kind = Kind::Outdated;
    } else if (prepared || outcome.transient) {
      outcome.kind = Kind::Failed;
    } else {
      outcome.kind = Kind::Held;
      outcome.verdict.reason = Reason::UndoFailed;
      outcome.verdict.message = fmt::format("It is due, but volume {} could not be prepared for undo: {}.",
                                            claim->volume, error.what());
    }
  }
}

void Reaper::announce(const Outcome& outcome) {
  const Claim& claim = *outcome.claim;
  std::string note = fmt::format("Deleted ({}, {}). {}", to_string(outcome.verdict.reason),
                                 format_size(claim.bytes()), outcome.verdict.message);
  if (const std::string command = restore_command(outcome); !command.empty()) {
    note += fmt::format(" To undo, before {}: {}", format_rfc3339(outcome.note.value().expires), command);
  }
  context_.announce(Claim::kResource, claim.meta, context_.dry_run() ? "would delete claim" : "deleted claim",
                    {Event::Type::Normal, "ClaimDeleted", "Delete", note});
  if (context_.dry_run()) return;
  deleted_counter(context_.metrics, outcome.verdict.reason).Increment();
  context_.metrics.counter(kReclaimed).Increment(static_cast<double>(claim.bytes()));
}

std::runtime_error too_slow(const Symbol& ns) {
  return std::runtime_error(
      fmt::format("the API server is too slow to delete a claim in namespace {} within {} of a live check",
                  ns, format_duration(kLiveReadLifetime)));
}

std::string restore_command(const Outcome& outcome) {
  if (!outcome.note || outcome.note->expires == outcome.note->noted) return "";
  return fmt::format("claimkeeper restore {} --volume {}", shell_word(outcome.claim->meta.key().str()),
                     shell_word(outcome.claim->volume));
}

}  // namespace claimkeeper::claims

#include "controller/volumes/steward.hpp"

#include "controller/common/live_reads.hpp"
#include "controller/common/policy.hpp"
#include "informers/informers.hpp"
#include "informers/worker.hpp"

namespace claimkeeper::volumes {
namespace {

using kube::Claim;
using kube::Volume;

constexpr MetricName kExpired{"claimkeeper_volumes_expired_total",
                              "Volumes given their final reclaim policy."};

Json note_patch(Json note, kube::ReclaimPolicy policy) {
  Json patch = annotation_patch(keys::kUndo, std::move(note));
  patch.at("spec").at("persistentVolumeReclaimPolicy") = to_string(policy);
  return patch;
}

}  // namespace

Steward::Steward(const Context& context, Volumes volumes)
    : context_(context), volumes_(volumes), expired_(context.metrics.counter(kExpired)) {}

Task<std::optional<Note>> Steward::prepare(Ptr<Claim> claim, const Cluster& live, Duration window,
                                           kube::Options options) {
  const bool may_free = std::any_of(live.classes.begin(), live.classes.end(),
                                    [](const auto& each) { return frees_retained_volumes(*each); });
  const bool may_need_note = window != Duration::zero() || may_free;
  if (claim->volume.empty() || (!may_need_note && volumes_ == Volumes::Watched)) co_return std::nullopt;

  const std::optional<Volume> volume =
      co_await context_.client.get<Volume>(cluster_key(claim->volume), options);
  if (!volume) co_return std::nullopt;
  if (volume->claim.key() == claim->meta.key() && may_be_kept(volume->meta)) {
    throw informers::CacheBehind("its volume has been marked");
  }
  if (!may_need_note) co_return std::nullopt;
  std::optional<Note> note = note_for(*claim, *volume, live, window, context_.loop.wall_now());
  if (!note || context_.dry_run()) co_return note;

  // The cache has only the fields that the rules read.
  const Json whole = co_await context_.client.get_whole(Claim::kResource, claim->meta.key(), options);
  if (claim->meta.version != whole["metadata"]["resourceVersion"].text()) {
    throw informers::CacheBehind("the claim has changed");
  }
  note->blueprint = blueprint_of(whole);
  Json patch = note_patch(note->serialize(), kube::ReclaimPolicy::Retain);
  const Json stored =
      co_await context_.client.patch(Volume::kResource, volume->meta, std::move(patch), options);

  // An admission webhook can undo part of a write without failing it.
  const auto written = kube::decode_json<Volume>(stored);
  if (written.reclaim_policy != kube::ReclaimPolicy::Retain || note_of(written) != note) {
    throw std::runtime_error("the API server did not store the policy Retain with the note");
  }
  co_return note;
}

Task<bool> Steward::settle(Ptr<Volume> volume, Verdict verdict, IsDue is_due) {
  if (verdict.reason == Reason::Expired) {
    co_await expire(volume, verdict);
    co_return true;
  }
  if (verdict.reason == Reason::AwaitingRelease && verdict.note &&
      volume->claim.uid == verdict.note->claim.uid) {
    const bool spared = co_await spare(*verdict.note, is_due);
    if (!spared) co_return false;
  } else if (verdict.reason != Reason::Rebound) {
    co_return false;
  }
  const Event event{Event::Type::Normal, "VolumeReverted", "Revert",
                    fmt::format("Volume {} is in use, and has its reclaim policy {} back.", volume->meta.name,
                                to_string(verdict.policy))};
  co_await remove_note(volume, verdict, "reverted volume", event);
  co_return true;
}

// Makes sure that a claim which was about to be deleted no longer can be.
Task<bool> Steward::spare(Note note, IsDue is_due) {
  const auto stays = [&](const Claim& claim) {
    return claim.meta.uid == note.claim.uid && !claim.meta.deleting && !is_due(claim);
  };
  const Ptr<Claim> cached = context_.cluster.claims.find(note.claim.key());
  if (!cached || !stays(*cached)) co_return false;
  const std::optional<Claim> live = co_await context_.client.get<Claim>(note.claim.key());
  if (!live || !stays(*live)) co_return false;
  if (context_.dry_run()) co_return true;

  Json patch = annotation_patch(keys::kSparedAt, format_rfc3339_micro(context_.loop.wall_now()));
  const Json stored = co_await context_.client.patch(Claim::kResource, live->meta, std::move(patch));
  if (live->meta.version == stored["metadata"]["resourceVersion"].text()) {
    throw std::runtime_error("a write to the claim changed nothing, so a delete could still succeed");
  }
  co_return true;
}

Task<> Steward::expire(Ptr<Volume> volume, Verdict cached) {
  const Key claim = cached.note.value().claim.key();
  Cluster live;
  informers::Informers classes(context_.loop, context_.client);
  classes.add(live.classes);
  co_await classes.load();
  std::optional<kube::Namespace> ns = co_await context_.client.get<kube::Namespace>(cluster_key(claim.ns));
  if (ns) live.namespaces.put(std::move(*ns));
  // The binder gives a volume its new claim first, and the phase Bound only afterwards.
  if (volume->claim.uid != cached.note.value().claim.uid) {
    const std::optional<Claim> holder = co_await context_.client.get<Claim>(volume->claim.key());
    if (holder && holder->meta.uid == volume->claim.uid) throw informers::CacheBehind("it is being bound");
  }
  const kube::Options options = after_live_reads(context_.loop);

  const auto confirm = [&](const Cluster& cluster) {
    Verdict verdict = decide(*volume, cluster, context_.settings.scope, context_.loop.wall_now());
    if (verdict.reason != Reason::Expired || verdict.policy != cached.policy) {
      throw informers::CacheBehind(verdict.message);
    }
    return verdict;
  };
  const Verdict verdict = confirm(live);
  // If a later read was slow, the cache is newer than the earlier ones.
  confirm(context_.cluster);

  const Event event{Event::Type::Normal, "VolumeExpired", "Expire",
                    fmt::format("Volume {}: {}", volume->meta.name, verdict.message)};
  co_await remove_note(volume, verdict, "expired volume", event, options);
  if (!context_.dry_run()) expired_.Increment();
}

Task<> Steward::remove_note(Ptr<Volume> volume, Verdict verdict, std::string_view headline, Event event,
                            kube::Options options) {
  if (!context_.dry_run()) {
    co_await context_.client.patch(Volume::kResource, volume->meta, note_patch(nullptr, verdict.policy),
                                   options);
  }
  // On the claim, even a deleted one: that is where its owner looks, and where the right to post Events is.
  const kube::ClaimReference& claim =
      verdict.reason == Reason::Rebound ? volume->claim : verdict.note.value().claim;
  context_.announce(Claim::kResource, {.ns = claim.ns, .name = claim.name, .uid = claim.uid}, headline,
                    event);
}

}  // namespace claimkeeper::volumes

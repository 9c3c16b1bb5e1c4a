#include "controller/volumes/controller.hpp"

#include "controller/common/policy.hpp"

namespace claimkeeper::volumes {
namespace {

using kube::Volume;

constexpr MetricName kVolumes{"claimkeeper_volumes",
                              "Volumes without a claim: restorable, or merely released."};
constexpr MetricName kVolumeBytes{"claimkeeper_volume_bytes", "The capacity of the volumes without a claim."};

}  // namespace

VolumeController::VolumeController(const Context& context, Steward::IsDue is_due)
    : context_(context),
      is_due_(std::move(is_due)),
      steward_(context),
      worker_(context.loop, context.metrics, "volumes",
              [this](Key key) { return reconcile(std::move(key)); }) {
  Cluster& cluster = context.cluster;
  cluster.volumes.subscribe([this](const Change<Volume>& change) {
    settled_.erase(change.latest().meta.key());
    if (change.after && has_note(*change.after)) worker_.add(change.after->meta.key());
  });
  cluster.claims.subscribe([this](const Change<kube::Claim>& change) { recheck(change.latest()); });
  cluster.classes.subscribe([this](const Change<kube::StorageClass>&) { queue_everything(); });
  cluster.namespaces.subscribe([this](const Change<kube::Namespace>& change) {
    if (!change.before) return;
    const kube::ObjectMeta& before = change.before->meta;
    if (is_paused(before) || Policy::read(Level::Namespace, before).problem) queue_everything();
  });

  context.metrics.computed(kVolumes, [this] { return idle_volumes([](const Volume&) { return 1.0; }); });
  context.metrics.computed(kVolumeBytes, [this] {
    return idle_volumes([](const Volume& volume) { return static_cast<double>(volume.capacity); });
  });
}

void VolumeController::queue_everything() {
  for (const Ptr<Volume>& volume : context_.cluster.volumes) {
    if (has_note(*volume)) worker_.add(volume->meta.key());
  }
}

void VolumeController::recheck(const kube::Claim& claim) {
  const Ptr<Volume> volume = context_.cluster.volumes.named(claim.volume);
  if (volume && has_note(*volume)) worker_.add(volume->meta.key());
}

Verdict VolumeController::judge(const Volume& volume) const {
  return decide(volume, context_.cluster, context_.settings.scope, context_.loop.wall_now());
}

Task<> VolumeController::reconcile(Key key) {
  const Ptr<Volume> volume = context_.cluster.volumes.find(key);
  if (!volume || !context_.leading() || settled_.contains(key)) co_return;

  const Verdict verdict = judge(*volume);
  if (verdict.reason == Reason::UndoWindow) {
    worker_.add_after(key, std::min(verdict.expires.value() - context_.loop.wall_now(), kLongestWallWait));
    co_return;
  }
  const bool settled = co_await steward_.settle(volume, verdict, is_due_);
  if (settled && context_.cluster.volumes.find(key) == volume) settled_.insert(key);
}

Metrics::Samples VolumeController::idle_volumes(double (*measure)(const Volume&)) const {
  double restorable = 0;
  double released = 0;
  for (const Ptr<Volume>& volume : context_.cluster.volumes) {
    if (const Verdict verdict = judge(*volume); verdict.idle()) {
      (verdict.restorable ? restorable : released) += measure(*volume);
    }
  }
  return {{{{"state", "restorable"}}, restorable}, {{{"state", "released"}}, released}};
}

}  // namespace claimkeeper::volumes

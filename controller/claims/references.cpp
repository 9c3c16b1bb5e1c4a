#include "controller/claims/references.hpp"

#include "kube/async/task_group.hpp"

namespace claimkeeper::claims {

template <class T>
Task<> References::load_workloads(kube::Client& client, Symbol ns) {
  const kube::ObjectHandler take = [this](const kube::Value& value) {
    const T workload = T::decode(value);
    if (!workload.finished) add_template(workload.meta.ns, workload.claims, Subject::of(workload));
  };
  co_await client.list_current(T::kResource, ns, take);
}

Task<> References::load_snapshots(kube::Client& client, Symbol ns) {
  const kube::ObjectHandler take = [this](const kube::Value& value) {
    const auto snapshot = kube::VolumeSnapshot::decode(value);
    snapshots_.try_emplace({snapshot.meta.ns, snapshot.source_claim}, Subject::of(snapshot));
  };
  try {
    co_await client.list_current(kube::VolumeSnapshot::kResource, ns, take);
  } catch (const kube::ApiError& error) {
    if (!error.not_found()) throw;  // A cluster without that API has no snapshots.
  }
}

Task<> References::load(Loop& loop, kube::Client& client, Symbol ns) {
  TaskGroup reads(loop);
  reads.spawn(load_workloads<kube::Deployment>(client, ns));
  reads.spawn(load_workloads<kube::DaemonSet>(client, ns));
  reads.spawn(load_workloads<kube::CronJob>(client, ns));
  reads.spawn(load_workloads<kube::Job>(client, ns));
  reads.spawn(load_snapshots(client, ns));
  co_await reads.join();
}

void References::add(const kube::StatefulSet& set) {
  add_template(set.meta.ns, set.claims, Subject::of(set));
}

void References::add(const kube::Claim& claim) {
  const kube::DataSource& source = claim.data_source;
  if (claim.phase != kube::ClaimPhase::Bound && source.api_group.empty() &&
      source.kind == kube::Claim::kResource.kind) {
    referrers_.try_emplace({claim.meta.ns, source.name}, Subject::of(claim));
  }
}

void References::add_template(const Symbol& ns, const std::vector<Symbol>& claims, const Subject& workload) {
  for (const Symbol& claim : claims) referrers_.try_emplace({ns, claim}, workload);
}

void References::apply_to(Snapshot& snapshot) const {
  const Key key = snapshot.claim->meta.key();
  if (const auto found = referrers_.find(key); found != referrers_.end()) snapshot.referrer = found->second;
  if (const auto found = snapshots_.find(key); found != snapshots_.end()) {
    snapshot.volume_snapshot = found->second;
  }
}

}  // namespace claimkeeper::claims

#pragma once

#include "controller/claims/witness.hpp"
#include "controller/manager/options.hpp"

// Where collecting pods meets the claims that they name.
namespace claimkeeper {

inline podgc::IsNeeded needed_by_claims(Loop& loop, const Cluster& cluster, const ManagerOptions& options) {
  return [&](const kube::Pod& pod) {
    return options.controllers.claims &&
           claims::is_unrecorded_witness(pod, cluster, options.settings, loop.wall_now());
  };
}

// For a single pass.
inline std::vector<podgc::Victim> pods_to_collect(Loop& loop, const Cluster& cluster,
                                                  const ManagerOptions& options) {
  return podgc::select_all(cluster.pods, options.podgc, loop.wall_now(),
                           needed_by_claims(loop, cluster, options));
}

// In a single pass no watch will say that it no longer pins its claims.
inline void forget_collected(Cluster& cluster, const podgc::Victim& victim) {
  if (victim.pod->meta.finalizers.empty()) cluster.pods.erase(victim.pod);
}

}  // namespace claimkeeper

#pragma once

#include "controller/manager/options.hpp"
#include "informers/informers.hpp"

namespace claimkeeper {

// Which kinds the enabled controllers need, and which of their objects are worth their memory.
// Sets are apart, because a single reading must take them last.
void add_caches(informers::Informers& informers, Cluster& cluster, const ManagerOptions& options);
void add_set_cache(informers::Informers& informers, Cluster& cluster, const ManagerOptions& options);

// Reads the current state once.
Task<> load_cluster(Loop& loop, kube::Client& client, Cluster& cluster, const ManagerOptions& options);

}  // namespace claimkeeper

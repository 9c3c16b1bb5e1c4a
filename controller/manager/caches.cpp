#include "controller/manager/caches.hpp"

#include "controller/claims/naming.hpp"
#include "controller/common/policy.hpp"
#include "controller/volumes/rules.hpp"

namespace claimkeeper {

void add_caches(informers::Informers& informers, Cluster& cluster, const ManagerOptions& options) {
  const Enabled enabled = options.controllers;
  const std::vector<Symbol>& namespaces = options.settings.scope.namespaces;
  informers.add(cluster.pods, {.namespaces = namespaces, .filter = [enabled](const kube::Pod& pod) {
                                 return claims::concerns_claims(pod) || (enabled.podgc && pod.terminated());
                               }});
  if (enabled.claims) informers.add(cluster.namespaces);
  if (!enabled.claims && !enabled.disks) return;
  informers.add(cluster.claims, {.namespaces = namespaces});
  informers.add(cluster.classes);
  informers.add(cluster.volumes, {.filter = [enabled](const kube::Volume& volume) {
                  return enabled.disks || volumes::may_concern(volume) || may_be_kept(volume.meta);
                }});
}

void add_set_cache(informers::Informers& informers, Cluster& cluster, const ManagerOptions& options) {
  if (!options.controllers.claims) return;
  // A set's last cached state goes into records when it is deleted, so it must never be older than they are.
  informers.add(cluster.sets, {.namespaces = options.settings.scope.namespaces,
                               .lists = informers::Source::Lists::Current});
}

Task<> load_cluster(Loop& loop, kube::Client& client, Cluster& cluster, const ManagerOptions& options) {
  informers::Informers first(loop, client);
  add_caches(first, cluster, options);
  co_await first.load();
  informers::Informers last(loop, client);
  add_set_cache(last, cluster, options);
  co_await last.load();
  // A misspelt one would look like a clean one.
  for (const Symbol& ns : options.settings.scope.namespaces) {
    if (options.controllers.claims && !cluster.namespaces.named(ns))
      log::warn("no such namespace", {{"namespace", ns}});
  }
}

}  // namespace claimkeeper

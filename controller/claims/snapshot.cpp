#include "controller/claims/snapshot.hpp"

#include "controller/claims/naming.hpp"

namespace claimkeeper::claims {
namespace {

// Either part of <template>-<set> may hold dashes, so the set's name could start after any of them.
std::vector<const kube::Pod*> orphans_for(const Cluster& cluster, const Symbol& ns, std::string_view stem) {
  std::vector<const kube::Pod*> orphans;
  for (std::size_t dash = stem.find('-'); dash != std::string_view::npos; dash = stem.find('-', dash + 1)) {
    const auto found = orphans_by_set(cluster).find(ns, stem.substr(dash + 1));
    if (!found.empty()) orphans.push_back(found.begin()->object);
  }
  return orphans;
}

}  // namespace

Snapshot Snapshot::of(const kube::Claim& claim, const Cluster& cluster) {
  const Symbol& ns = claim.meta.ns;
  Snapshot snapshot{.claim = &claim,
                    .storage_class = cluster.classes.named(claim.storage_class).get(),
                    .ns = cluster.namespaces.named(ns).get()};
  if (const auto volume = cluster.volumes.named(claim.volume);
      volume && volume->claim.key() == claim.meta.key()) {
    snapshot.volume = volume.get();
  }
  for (const auto& use : cluster.pods_by_claim().find(ns, claim.meta.name)) {
    snapshot.users.push_back(use.object);
  }

  if (const auto name = split_ordinal(claim.meta.name)) {
    for (const auto& naming : cluster.sets.index(claim_stems).find(ns, name->stem)) {
      snapshot.sets.push_back(naming.object);
    }
    if (snapshot.users.empty()) snapshot.sibling_user = user_of_stem(cluster, ns, name->stem);
    snapshot.orphans = orphans_for(cluster, ns, name->stem);
  }
  return snapshot;
}

}  // namespace claimkeeper::claims

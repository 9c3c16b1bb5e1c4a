#pragma once

#include <optional>
#include <vector>

#include "controller/common/cluster.hpp"

namespace claimkeeper::claims {

// What this process has seen of a claim and not yet stored in its record. The caches show only the present.
struct Sightings {
  // The last state of sets that named it.
  std::vector<Ptr<kube::StatefulSet>> departed_sets;
  bool foreign_user = false;
  // A grace clock that was interrupted.
  std::optional<WallTime> void_clock;
  // In a dry run, the record that would have been written.
  Symbol unwritten_record;

  bool empty() const {
    return departed_sets.empty() && !foreign_user && !void_clock && unwritten_record.empty();
  }
};

// An object, for messages and advice.
struct Subject {
  std::string_view kind;
  Symbol name;

  template <class T>
  static Subject of(const T& object) {
    return {T::kResource.kind, object.meta.name};
  }
  std::string str() const { return fmt::format("{} {}", kind, name); }
};

// Everything that the decision on one claim depends on. It points into a Cluster, and lasts until that
// changes.
struct Snapshot {
  static Snapshot of(const kube::Claim& claim, const Cluster& cluster);

  const kube::Claim* claim = nullptr;
  const kube::StorageClass* storage_class = nullptr;
  const kube::Namespace* ns = nullptr;
  // Its volume. Null unless that is in the cache, as one that may be kept always is.
  const kube::Volume* volume = nullptr;
  // Those that name it.
  std::vector<const kube::StatefulSet*> sets;
  std::vector<const kube::Pod*> users;
  // A pod that names a sibling. Not looked for while the claim has users of its own.
  const kube::Pod* sibling_user = nullptr;
  // Ownerless pods named <set>-<ordinal>, one for each set that could have named the claim.
  std::vector<const kube::Pod*> orphans;
  Sightings sightings;

  // Known only from live reads.
  std::optional<Subject> referrer;
  std::optional<Subject> volume_snapshot;
  // Set while the hourly budget is used up.
  std::optional<WallTime> budget_returns;
};

}  // namespace claimkeeper::claims

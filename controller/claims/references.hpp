#pragma once

#include <map>

#include "controller/claims/snapshot.hpp"
#include "kube/client/client.hpp"

namespace claimkeeper::claims {

// What else names a claim: pod templates, clones and snapshots. Needed only when a claim falls due, so it
// is read then and never watched.
class References {
 public:
  // Of one namespace, or of all. Sets and claims come from the caller, who reads them anyway.
  Task<> load(Loop& loop, kube::Client& client, Symbol ns);
  void add(const kube::StatefulSet& set);
  void add(const kube::Claim& claim);

  void apply_to(Snapshot& snapshot) const;

 private:
  template <class T>
  Task<> load_workloads(kube::Client& client, Symbol ns);
  Task<> load_snapshots(kube::Client& client, Symbol ns);
  void add_template(const Symbol& ns, const std::vector<Symbol>& claims, const Subject& workload);

  std::map<Key, Subject> referrers_;
  std::map<Key, Subject> snapshots_;
};

}  // namespace claimkeeper::claims

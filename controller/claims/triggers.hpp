#pragma once

#include "controller/claims/judge.hpp"

namespace claimkeeper::claims {

// Turns each change of a pod, set, class, namespace or volume into the claims that it may affect, and notes
// what the caches will no longer show by the time that those claims are judged.
class Triggers {
 public:
  using Affected = std::function<void(const kube::Claim&)>;

  Triggers(Cluster& cluster, Judge& judge, Affected affected);

 private:
  void pod_changed(const Change<kube::Pod>& change);
  void pod_came_or_went(const kube::Pod& pod, const kube::Pod* cached);
  void set_changed(const Change<kube::StatefulSet>& change);
  void set_departed(const Ptr<kube::StatefulSet>& set, const kube::Claim& claim);
  void class_changed(const Change<kube::StorageClass>& change);
  void namespace_changed(const Change<kube::Namespace>& change);
  void volume_changed(const Change<kube::Volume>& change);

  const Cluster& cluster_;
  Judge& judge_;
  Affected affected_;
};

}  // namespace claimkeeper::claims

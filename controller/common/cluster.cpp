#include "controller/common/cluster.hpp"

namespace claimkeeper {

const informers::Index<kube::Pod>& Cluster::pods_by_claim() const {
  return pods.index([](const kube::Pod& pod) { return pod.claims; });
}

}  // namespace claimkeeper

#pragma once

#include "informers/reflector.hpp"

namespace claimkeeper::informers {

template <class T>
struct Feed {
  // Empty for all. Ignored for a cluster-scoped kind.
  std::vector<Symbol> namespaces;
  Filter<T> filter;
  Source::Lists lists = Source::Lists::FromServerCache;
  std::string field_selector;
  kube::Lane lane = kube::Lane::Normal;
};

// A group of reflectors, which fill stores either once or for as long as they run.
class Informers {
 public:
  Informers(Loop& loop, kube::Client& client) : loop_(loop), client_(client), listed_(loop) {}

  template <class T>
  void add(Store<T>& store, Feed<T> feed = {}) {
    if (feed.namespaces.empty() || T::kResource.scope == kube::Resource::Scope::Cluster) {
      feed.namespaces = {Symbol()};
    }
    for (const Symbol& ns : feed.namespaces) {
      reflectors_.emplace_back(loop_, client_,
                               Source{T::kResource, {ns, feed.field_selector}, feed.lists, feed.lane},
                               std::make_unique<StoreSink<T>>(store, ns, feed.filter));
    }
  }

  // Reads the current state of every kind side by side, and throws the first failure.
  Task<> load();
  Task<> run(Duration watch_timeout);

  Task<> until_synced();
  // Empty when every cache is synced and may stay so.
  std::string problem() const;

 private:
  Loop& loop_;
  kube::Client& client_;
  Signal listed_;
  std::list<Reflector> reflectors_;
};

}  // namespace claimkeeper::informers

#pragma once

#include <functional>
#include <optional>

#include "kube/async/pacing.hpp"
#include "kube/async/signal.hpp"
#include "kube/base/metrics.hpp"
#include "kube/client/errors.hpp"
#include "kube/client/reply.hpp"
#include "kube/objects/meta.hpp"

namespace claimkeeper::kube {

enum class Lane {
  // Waits for its turn under the rate limit.
  Normal,
  // Counts against the limit but goes at once, so that later requests wait for it.
  Urgent,
  // Has a limit of its own, of the same size.
  Events,
  // Never waits, is never retried and passes the write fence.
  Election,
};

struct Options {
  Lane lane = Lane::Normal;
  // Called just before each attempt is sent. It throws Vetoed to stop it.
  std::function<void()> guard;
  std::optional<Duration> timeout;
};

struct Collection {
  // Empty for all namespaces.
  Symbol ns;
  std::string field_selector;
};

struct Freshness {
  // None: the current state. "0": whatever the server's cache holds. Else: no older than that.
  ResourceVersion at_least;
};

enum class EventType { Added, Modified, Deleted, Bookmark };
using WatchHandler = std::function<void(EventType, const Value& object)>;

struct ClientSettings {
  Rate rate{.per_second = 50, .burst = 100};
  Duration request_timeout = 20s;
};

// The Kubernetes API: paths, rate limit, deadlines, retries and the write fence. Failures are ApiError,
// net::NetworkError, DecodeError, ConfigError or Vetoed, and name the verb and resource. Every patch and
// delete is conditional on the uid and resourceVersion of the object given.
class Client {
 public:
  Client(Loop& loop, Transport& transport, Metrics& metrics, ClientSettings settings);

  // Called like a guard for every write outside the election lane.
  void set_write_fence(std::function<void()> fence) { fence_ = std::move(fence); }
  // For dry runs, as a second line of defence: any write is then a bug, and throws std::logic_error.
  void forbid_writes() { read_only_ = true; }
  // Vetoes all further writes but Events and the Lease, and ends when none awaits its reply.
  Task<> stop_writing();

  // Items are handed over as they arrive, so on failure some may have been. Returns the list's version.
  Task<ResourceVersion> list(Resource resource, Collection collection, Freshness freshness,
                             ObjectHandler handle, Options options = Options());
  // The current state of one namespace, or of all.
  Task<> list_current(Resource resource, Symbol ns, ObjectHandler handle);
  // Ends when the server ends it, after about `length`.
  Task<> watch(Resource resource, Collection collection, ResourceVersion after, Duration length,
               WatchHandler handle);

  // The current state. Empty on 404.
  template <class T>
  Task<std::optional<T>> get(Key key, Options options = Options()) {
    std::optional<T> object;
    const ObjectHandler keep = [&object](const Value& value) { object = T::decode(value); };
    co_await get(T::kResource, key, keep, options);
    co_return object;
  }
  // Every field. Null on 404.
  Task<Json> get_whole(Resource resource, Key key, Options options = Options());

  // These return the object as stored.
  Task<Json> create(Resource resource, Json object, Options options = Options());
  Task<Json> replace(Resource resource, Json object, Options options = Options());
  Task<Json> patch(Resource resource, ObjectMeta meta, Json merge_patch, Options options = Options());
  Task<Json> patch_status(Resource resource, ObjectMeta meta, Json status, Options options = Options());
  Task<> remove(Resource resource, ObjectMeta meta, Options options = Options());

 private:
  struct Call;

  Task<> get(Resource resource, Key key, ObjectHandler handle, Options options);
  Task<> read_if_present(Call call);
  Task<Json> write(Call call, Json body);
  Task<> perform(Call call);
  Task<std::optional<Status>> attempt(const Call& call);
  Task<> wait_turn(const Call& call);

  Loop& loop_;
  Transport& transport_;
  Metrics& metrics_;
  ClientSettings settings_;
  TokenBucket requests_;
  TokenBucket events_;
  std::function<void()> fence_;
  bool read_only_ = false;
  bool stopped_ = false;
  int writes_in_flight_ = 0;
  Signal write_ended_;
};

}  // namespace claimkeeper::kube

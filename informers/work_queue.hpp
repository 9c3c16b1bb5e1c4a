#pragma once

#include <memory>
#include <string>

#include "kube/async/signal.hpp"
#include "kube/base/metrics.hpp"
#include "kube/objects/meta.hpp"

namespace claimkeeper::informers {

// client-go's queue. A key waits at most once and is never handed to two workers. One that is added while
// it is being worked on runs once more afterwards.
class WorkQueue {
 public:
  static constexpr Duration kLongestRetry = 1000s;

  WorkQueue(Loop& loop, Metrics& metrics, std::string name);
  ~WorkQueue();

  void add(const kube::Key& key);
  // A key has one timer, and the earliest time wins.
  void add_after(const kube::Key& key, Duration delay);
  // After 5 ms, doubling with each retry of this key, and no faster than 10 a second over all keys.
  void retry(const kube::Key& key, Duration longest = kLongestRetry);
  // Resets the key's retries.
  void forget(const kube::Key& key);

  // The oldest key, which must be handed back with done(). Always lets other work run first.
  Task<kube::Key> get();
  void done(const kube::Key& key);

  const std::string& name() const;
  std::size_t depth() const;
  Duration longest_running() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace claimkeeper::informers

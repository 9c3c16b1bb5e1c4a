#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kube/async/loop.hpp"

namespace claimkeeper {

// A condition variable for coroutines. Waiters resume from the loop, never inside notify_all().
class Signal {
 public:
  explicit Signal(Loop& loop) : loop_(loop) {}

  Task<> wait(std::optional<Duration> at_most = std::nullopt);
  void notify_all();

 private:
  struct Waiter;
  Loop& loop_;
  std::vector<std::weak_ptr<Waiter>> waiters_;
};

}  // namespace claimkeeper

#pragma once

#include <functional>
#include <memory>

#include "kube/async/completion.hpp"
#include "kube/async/task.hpp"
#include "kube/base/time.hpp"

namespace claimkeeper {

// A callback runs only while its Timer is held.
using Timer = std::shared_ptr<void>;

// Time and chance, as the rest of the program sees them: Asio's in production, a seed's in the simulation.
class Loop {
 public:
  virtual ~Loop() = default;

  virtual MonoTime now() const = 0;
  virtual WallTime wall_now() const = 0;
  // Uniform in [0, 1).
  virtual double random() = 0;
  // Never calls back before it returns. The loop holds the Timer's state for the length of the call.
  [[nodiscard]] virtual Timer call_after(Duration delay, std::function<void()> callback) = 0;

  Task<> sleep(Duration delay) {
    Completion<bool> elapsed;
    const Timer timer = call_after(delay, elapsed.callback());
    co_await elapsed.wait();
  }

  // Lets I/O and timers run in the middle of long work.
  Task<> yield() { return sleep(Duration::zero()); }
};

}  // namespace claimkeeper

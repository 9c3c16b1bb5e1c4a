#pragma once

#include <map>

#include "kube/async/loop.hpp"
#include "kube/base/log.hpp"

namespace claimkeeper::test {

// 2026-01-05T09:00:00Z
inline constexpr WallTime kNow{1767603600s};

// Time passes only in advance(). Timers that are due together run in the order in which they were set.
class ManualLoop final : public Loop {
 public:
  ManualLoop() { log::configure(log::Level::Off, log::Format::Text); }

  MonoTime now() const override { return MonoTime(elapsed_); }
  WallTime wall_now() const override { return kNow + elapsed_; }
  double random() override { return 0; }

  Timer call_after(Duration delay, std::function<void()> callback) override {
    auto held = std::make_shared<std::function<void()>>(std::move(callback));
    timers_.emplace(elapsed_ + std::max(delay, Duration::zero()), held);
    return held;
  }

  void advance(Duration by = Duration::zero()) {
    const Duration end = elapsed_ + by;
    while (!timers_.empty() && timers_.begin()->first <= end) {
      const auto timer = timers_.extract(timers_.begin());
      elapsed_ = timer.key();
      if (const auto callback = timer.mapped().lock()) (*callback)();
    }
    elapsed_ = end;
  }

  // Runs a task to its end, however long it waits.
  template <class T>
  T finish(Task<T> task) {
    task.start();
    while (!task.done()) {
      if (timers_.empty()) throw std::logic_error("the task waits for nothing");
      advance(timers_.begin()->first - elapsed_);
    }
    return task.result();
  }

  Duration elapsed() const { return elapsed_; }

 private:
  Duration elapsed_{};
  std::multimap<Duration, std::weak_ptr<std::function<void()>>> timers_;
};

}  // namespace claimkeeper::test

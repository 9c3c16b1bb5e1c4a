#include "kube/async/signal.hpp"

namespace claimkeeper {

struct Signal::Waiter {
  Completion<bool> woken;
  Timer timer;
};

Task<> Signal::wait(std::optional<Duration> at_most) {
  std::erase_if(waiters_, [](const auto& waiter) { return waiter.expired(); });
  const auto waiter = std::make_shared<Waiter>();
  waiters_.push_back(waiter);
  if (at_most) waiter->timer = loop_.call_after(*at_most, waiter->woken.callback());
  co_await waiter->woken.wait();
}

void Signal::notify_all() {
  for (const auto& weak : waiters_) {
    if (auto waiter = weak.lock()) waiter->timer = loop_.call_after({}, waiter->woken.callback());
  }
  waiters_.clear();
}

}  // namespace claimkeeper

#include "informers/informers.hpp"

#include "kube/async/task_group.hpp"

namespace claimkeeper::informers {

Task<> Informers::load() {
  constexpr std::size_t kMostAtOnce = 16;
  TaskGroup lists(loop_);
  for (Reflector& reflector : reflectors_) {
    co_await lists.until_fewer_than(kMostAtOnce);
    lists.spawn(reflector.load());
  }
  co_await lists.join();
}

Task<> Informers::run(Duration watch_timeout) {
  TaskGroup running(loop_);
  for (Reflector& reflector : reflectors_) running.spawn(reflector.run(watch_timeout, listed_));
  co_await running.join();
}

Task<> Informers::until_synced() {
  for (const Reflector& reflector : reflectors_) {
    while (!reflector.synced()) co_await listed_.wait();
  }
}

std::string Informers::problem() const {
  std::string waiting;
  for (const Reflector& reflector : reflectors_) {
    if (waiting.empty()) waiting = reflector.problem();
  }
  return waiting;
}

}  // namespace claimkeeper::informers

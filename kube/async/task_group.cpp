#include "kube/async/task_group.hpp"

namespace claimkeeper {

void TaskGroup::spawn(Task<> task) {
  tasks_.remove_if([](const Task<>& each) { return each.done(); });
  ++running_;
  tasks_.push_back(supervise(std::move(task)));
  tasks_.back().start();
}

Task<> TaskGroup::supervise(Task<> task) {
  try {
    // Moved into the body, so that its parameters are released when it ends and not at the next spawn.
    Task<> running = std::move(task);
    co_await running;
  } catch (...) {
    if (!first_error_) first_error_ = std::current_exception();
  }
  --running_;
  finished_.notify_all();
}

Task<> TaskGroup::until_fewer_than(std::size_t count) {
  while (!first_error_ && running_ >= count) co_await finished_.wait();
  if (first_error_) std::rethrow_exception(first_error_);
}

Task<bool> TaskGroup::join_within(Duration limit) {
  const MonoTime deadline = loop_.now() + limit;
  while (!first_error_ && running_ > 0 && loop_.now() < deadline) {
    co_await finished_.wait(deadline - loop_.now());
  }
  if (first_error_) std::rethrow_exception(first_error_);
  co_return running_ == 0;
}

Task<bool> finishes_within(Loop& loop, Duration limit, Task<> task) {
  TaskGroup group(loop);
  group.spawn(std::move(task));
  co_return co_await group.join_within(limit);
}

}  // namespace claimkeeper

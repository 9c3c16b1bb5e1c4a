#pragma once

#include <exception>
#include <list>

#include "kube/async/signal.hpp"

namespace claimkeeper {

// Owns tasks that run side by side, and cancels them when it is destroyed. As a member, declare it last.
class TaskGroup {
 public:
  explicit TaskGroup(Loop& loop) : loop_(loop), finished_(loop) {}

  // Runs the task up to its first wait.
  void spawn(Task<> task);
  std::size_t running() const { return running_; }

  // These rethrow the first failure of any task as soon as it happens.
  Task<> join() { return until_fewer_than(1); }
  Task<> until_fewer_than(std::size_t count);
  // False if tasks are still running after `limit`.
  Task<bool> join_within(Duration limit);

 private:
  Task<> supervise(Task<> task);

  Loop& loop_;
  Signal finished_;
  std::size_t running_ = 0;
  std::exception_ptr first_error_;
  std::list<Task<>> tasks_;
};

// Cancels the task and returns false if it outlasts `limit`.
Task<bool> finishes_within(Loop& loop, Duration limit, Task<> task);

// Runs a task for its result, in a place that takes only Task<>.
template <class T>
Task<> assign_result(Task<T> task, T& result) {
  result = co_await task;
}

}  // namespace claimkeeper

#pragma once

#include <utility>

namespace claimkeeper {

// Runs when its scope ends, also when that is a coroutine being cancelled.
template <class Action>
class OnExit {
 public:
  explicit OnExit(Action action) : action_(std::move(action)) {}
  OnExit(const OnExit&) = delete;
  OnExit& operator=(const OnExit&) = delete;
  ~OnExit() { action_(); }

 private:
  Action action_;
};

}  // namespace claimkeeper

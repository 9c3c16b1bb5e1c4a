#pragma once

#include <coroutine>
#include <memory>
#include <optional>
#include <utility>

namespace claimkeeper {

// Lets a coroutine await a callback. The callback may safely outlive the coroutine.
template <class T>
class Completion {
  struct State {
    std::optional<T> value;
    std::coroutine_handle<> waiter;
  };

 public:
  Completion() = default;
  Completion(const Completion&) = delete;
  Completion& operator=(const Completion&) = delete;
  ~Completion() { state_->waiter = {}; }

  auto callback() {
    return [state = state_](auto... parts) {
      state->value.emplace(std::move(parts)...);
      if (auto waiter = std::exchange(state->waiter, {})) waiter.resume();
    };
  }

  struct Awaiter {
    State* state;
    bool await_ready() const { return state->value.has_value(); }
    void await_suspend(std::coroutine_handle<> waiter) const { state->waiter = waiter; }
    T await_resume() const { return std::move(state->value).value(); }
  };
  Awaiter wait() { return {state_.get()}; }

 private:
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace claimkeeper

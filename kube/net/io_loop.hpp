#pragma once

#include <memory>

#include "kube/async/loop.hpp"

namespace boost::asio {
class io_context;
}

namespace claimkeeper {

// The real Loop: one Asio io_context on the calling thread.
class IoLoop final : public Loop {
 public:
  IoLoop();
  ~IoLoop() override;

  MonoTime now() const override;
  WallTime wall_now() const override;
  double random() override;
  Timer call_after(Duration delay, std::function<void()> callback) override;

  // Runs the loop until the task ends.
  template <class T>
  T run(Task<T> task) {
    task.start();
    while (!task.done()) run_one();
    return task.result();
  }

  // Ends at SIGTERM or SIGINT, which have their default effect again afterwards.
  Task<> stop_signal();

  boost::asio::io_context& context();

 private:
  void run_one();

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace claimkeeper

#include "kube/net/io_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <ctime>
#include <random>

namespace claimkeeper {

namespace asio = boost::asio;

struct IoLoop::State {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  std::mt19937_64 random{std::random_device()()};
};

IoLoop::IoLoop() : state_(std::make_unique<State>()) {}
IoLoop::~IoLoop() = default;

// Unlike steady_clock, this one counts the time that the machine was suspended, as other replicas do.
MonoTime IoLoop::now() const {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return MonoTime(time.tv_sec * 1s + Duration(time.tv_nsec / 1000));
}

WallTime IoLoop::wall_now() const {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

double IoLoop::random() {
  return std::uniform_real_distribution<double>()(state_->random);
}

Timer IoLoop::call_after(Duration delay, std::function<void()> callback) {
  struct Pending {
    std::function<void()> callback;
    std::optional<asio::steady_timer> timer;
  };
  auto pending = std::make_shared<Pending>();
  pending->callback = std::move(callback);
  auto fire = [weak = std::weak_ptr(pending)](auto... /*error*/) {
    if (const auto held = weak.lock()) held->callback();
  };
  if (delay <= Duration::zero()) {
    asio::post(state_->context, std::move(fire));
  } else {
    pending->timer.emplace(state_->context, delay).async_wait(std::move(fire));
  }
  return pending;
}

Task<> IoLoop::stop_signal() {
  asio::signal_set signals(state_->context, SIGTERM, SIGINT);
  Completion<std::pair<boost::system::error_code, int>> raised;
  signals.async_wait(raised.callback());
  co_await raised.wait();
}

asio::io_context& IoLoop::context() {
  return state_->context;
}

void IoLoop::run_one() {
  state_->context.run_one();
}

}  // namespace claimkeeper

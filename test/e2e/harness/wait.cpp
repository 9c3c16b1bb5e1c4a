#include "test/e2e/harness/wait.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "kube/base/time.hpp"

namespace claimkeeper::e2e {
namespace {

bool comes_true(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  for (Duration pause = 10ms; !holds(); pause = std::min<Duration>(scaled(pause, 1.5), 250ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace

void eventually(const std::string& what, const std::function<bool()>& holds) {
  if (!comes_true(holds)) throw std::runtime_error("timed out waiting for " + what);
}

void eventually_equals(const std::string& what, const std::function<std::string()>& observe,
                       const std::string& expected) {
  std::string seen;
  if (comes_true([&] { return (seen = observe()) == expected; })) return;
  throw std::runtime_error(
      fmt::format("timed out waiting for {} to be\n{}\nbut saw\n{}", what, expected, seen));
}

}  // namespace claimkeeper::e2e

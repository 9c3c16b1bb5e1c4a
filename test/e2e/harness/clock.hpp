#pragma once

#include "kube/base/time.hpp"

namespace claimkeeper::e2e {

inline WallTime wall_now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

}  // namespace claimkeeper::e2e

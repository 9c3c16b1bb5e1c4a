// libFuzzer's way in. $FUZZ_TARGET picks the target.
#include <cstdint>
#include <cstdlib>

#include "test/fuzz/targets.hpp"

namespace {

claimkeeper::fuzz::Target chosen_target() {
  const char* name = std::getenv("FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe): read once, at start
  for (const auto& target : claimkeeper::fuzz::all_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  throw std::invalid_argument("FUZZ_TARGET does not name a target");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name for it
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto run = chosen_target().run;
  run({reinterpret_cast<const char*>(data), size});
  return 0;
}

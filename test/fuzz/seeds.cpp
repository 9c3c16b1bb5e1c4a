// Runs each target on its seeds and on every start of them. Given a folder, it writes the seeds there
// instead.
#include <filesystem>
#include <fstream>
#include <iostream>

#include "test/fuzz/targets.hpp"

namespace {

using claimkeeper::fuzz::require;
using claimkeeper::fuzz::Target;

void replay(const Target& target) {
  std::cout << target.name << ": " << target.seeds.size() << " seeds\n" << std::flush;
  for (const std::string& seed : target.seeds) {
    require(target.run(seed), "every seed is accepted");
    for (std::size_t size = 0; size < seed.size(); ++size) target.run(seed.substr(0, size));
  }
}

void write(const Target& target, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (std::size_t index = 0; index < target.seeds.size(); ++index) {
    std::ofstream file(folder / ("seed-" + std::to_string(index)), std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << target.seeds[index];
  }
}

}  // namespace

int main(int argc, char** argv) try {
  for (const Target& target : claimkeeper::fuzz::all_targets()) {
    if (argc > 1) {
      write(target, std::filesystem::path(argv[1]) / target.name);
    } else {
      replay(target);
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

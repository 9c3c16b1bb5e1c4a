#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace claimkeeper::fuzz {

struct Target {
  std::string_view name;
  // Returns whether the input was accepted. An exception is a finding.
  bool (*run)(std::string_view input);
  // Inputs that it accepts.
  std::vector<std::string> seeds;
};

std::vector<Target> codec_targets();
std::vector<Target> text_targets();

inline std::vector<Target> all_targets() {
  std::vector<Target> targets = codec_targets();
  for (Target& target : text_targets()) targets.push_back(std::move(target));
  return targets;
}

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it does not hold that ") + property);
}

}  // namespace claimkeeper::fuzz

#pragma once

#include <string>
#include <vector>

#include "kube/base/symbol.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper {

using Strings = std::vector<std::string>;

// For Catch2's messages.
inline std::ostream& operator<<(std::ostream& out, const Symbol& symbol) {
  return out << symbol.view();
}

}  // namespace claimkeeper

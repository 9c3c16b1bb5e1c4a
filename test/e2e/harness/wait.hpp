#pragma once

#include <functional>
#include <string>

namespace claimkeeper::e2e {

// Both throw after a minute, naming `what`.
void eventually(const std::string& what, const std::function<bool()>& holds);
// This one also says what it saw last.
void eventually_equals(const std::string& what, const std::function<std::string()>& observe,
                       const std::string& expected);

}  // namespace claimkeeper::e2e

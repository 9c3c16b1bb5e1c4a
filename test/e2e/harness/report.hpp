#pragma once

#include <string>

// The harness's link to Catch2, which is too slow to include everywhere.
namespace claimkeeper::e2e {

// Printed after the running test case, if it has failed.
void show_on_failure(std::string text);
// Fails the test case without throwing, for destructors.
void record_failure(const std::string& message);

}  // namespace claimkeeper::e2e

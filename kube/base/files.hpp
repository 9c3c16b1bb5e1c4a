#pragma once

#include <string>

namespace claimkeeper {

// Throws std::runtime_error naming the path and the cause. For small files: it stops at 16 MiB.
std::string read_file(const std::string& path);
bool file_exists(const std::string& path);
// Empty when unset.
std::string environment_variable(const char* name);

}  // namespace claimkeeper

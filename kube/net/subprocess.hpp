#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/net/io_loop.hpp"

namespace claimkeeper::net {

struct Command {
  enum class Input { None, Inherited };

  // Looked up on PATH unless it has a slash.
  std::string program;
  std::vector<std::string> arguments;
  // On top of this process's own.
  std::map<std::string, std::string> environment;
  Input input = Input::None;
};

// Runs a program without blocking the loop and returns its standard output, at most 1 MiB. Throws
// std::system_error if it cannot start, and std::runtime_error if it fails. Cancelling kills it.
Task<std::string> capture_output(IoLoop& loop, Command command);

}  // namespace claimkeeper::net

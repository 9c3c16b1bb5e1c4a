#pragma once

#include <optional>
#include <string>
#include <vector>

namespace claimkeeper::e2e {

using Strings = std::vector<std::string>;
Strings concat(Strings first, const Strings& second);

struct Command {
  Strings arguments;
  // NAME=value, on top of the test's own. The last of a name wins.
  Strings environment;
  std::string input;
};

struct Outcome {
  // 128 + N after signal N.
  int status = 0;
  std::string out;
  std::string err;
};

// A child process, killed when this is destroyed or the test dies.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void signal(int number);
  bool has_ended();
  Outcome wait();
  // What it has written to standard error so far.
  std::string err() const;

 private:
  std::string description_;
  int out_;
  int err_;
  int pid_ = 0;
  std::optional<int> status_;
};

Outcome run(const Command& command);
// Throws unless it exits with 0.
std::string output_of(const Command& command);

}  // namespace claimkeeper::e2e

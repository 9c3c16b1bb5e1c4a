#include "test/e2e/harness/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "kube/base/files.hpp"
#include "kube/base/text.hpp"
#include "test/e2e/harness/wait.hpp"

namespace claimkeeper::e2e {
namespace {

template <class T>
T checked(T result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

// Unlike a pipe, it never fills up.
int memory_file(const std::string& content = "") {
  const int file = checked(::memfd_create("e2e", MFD_CLOEXEC), "memfd_create");
  checked(::pwrite(file, content.data(), content.size(), 0), "pwrite");
  checked(::fcntl(file, F_SETFL, O_APPEND), "fcntl");
  return file;
}

std::string content_of(int file) {
  return read_file(fmt::format("/proc/self/fd/{}", file));
}

}  // namespace

Strings concat(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(const Command& command)
    : description_(join(command.arguments, " ")), out_(memory_file()), err_(memory_file()) {
  Strings words = concat(concat({"env"}, command.environment), command.arguments);
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const int input = memory_file(command.input);
  pid_ = checked(::fork(), "fork");
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(input, STDIN_FILENO);
    ::dup2(out_, STDOUT_FILENO);
    ::dup2(err_, STDERR_FILENO);
    ::execvp(arguments.front(), arguments.data());
    ::_exit(127);
  }
  ::close(input);
}

Process::~Process() {
  if (!status_) {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
  ::close(out_);
  ::close(err_);
}

void Process::signal(int number) {
  if (!has_ended()) checked(::kill(pid_, number), "kill");
}

bool Process::has_ended() {
  int status = 0;
  if (!status_ && checked(::waitpid(pid_, &status, WNOHANG), "waitpid") == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_.has_value();
}

Outcome Process::wait() {
  eventually("the end of " + description_, [this] { return has_ended(); });
  return {.status = status_.value_or(-1), .out = content_of(out_), .err = err()};
}

std::string Process::err() const {
  return content_of(err_);
}

Outcome run(const Command& command) {
  return Process(command).wait();
}

std::string output_of(const Command& command) {
  const Outcome outcome = run(command);
  if (outcome.status == 0) return outcome.out;
  throw std::runtime_error(fmt::format("{} exited with {}:\n{}{}", join(command.arguments, " "),
                                       outcome.status, outcome.out, outcome.err));
}

}  // namespace claimkeeper::e2e

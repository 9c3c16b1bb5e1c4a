#include "kube/net/subprocess.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <csignal>
#include <system_error>

namespace claimkeeper::net {
namespace {

namespace asio = boost::asio;

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_for(const Command& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!command.environment.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : command.environment) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

class Child {
 public:
  Child(const Command& command, int output) {
    std::vector<std::string> arguments = command.arguments;
    arguments.insert(arguments.begin(), command.program);
    std::vector<std::string> environment = environment_for(command);

    posix_spawn_file_actions_t files;
    ::posix_spawn_file_actions_init(&files);
    ::posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (command.input == Command::Input::None) {
      ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }
    const int error = ::posix_spawnp(&pid_, command.program.c_str(), &files, nullptr,
                                     pointers_to(arguments).data(), pointers_to(environment).data());
    ::posix_spawn_file_actions_destroy(&files);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start it");
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (ended_) return;
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  bool has_ended() {
    ended_ = ::waitpid(pid_, &status_, WNOHANG) != 0;
    return ended_;
  }

  void check_success() const {
    if (WIFSIGNALED(status_)) {
      throw std::runtime_error(fmt::format("it was killed by signal {}", WTERMSIG(status_)));
    }
    if (status_ != 0) throw std::runtime_error(fmt::format("it exited with status {}", WEXITSTATUS(status_)));
  }

 private:
  pid_t pid_ = 0;
  int status_ = 0;
  bool ended_ = false;
};

}  // namespace

Task<std::string> capture_output(IoLoop& loop, Command command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  std::array<char, 4096> block{};
  asio::posix::stream_descriptor from_child(loop.context(), ends[0]);
  asio::posix::stream_descriptor to_parent(loop.context(), ends[1]);
  Child child(command, ends[1]);
  to_parent.close();

  std::string output;
  while (true) {
    Completion<std::pair<boost::system::error_code, std::size_t>> done;
    from_child.async_read_some(asio::buffer(block), done.callback());
    const auto [error, size] = co_await done.wait();
    if (error) break;
    output.append(block.data(), size);
    if (output.size() > (1U << 20U)) throw std::runtime_error("it printed more than 1 MiB");
  }
  while (!child.has_ended()) co_await loop.sleep(5ms);
  child.check_success();
  co_return output;
}

}  // namespace claimkeeper::net

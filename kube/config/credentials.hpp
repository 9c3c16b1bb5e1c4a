#pragma once

#include "kube/async/task_group.hpp"
#include "kube/config/config.hpp"
#include "kube/net/io_loop.hpp"

namespace claimkeeper::kube {

struct Credential {
  // The value of the Authorization header, if any.
  std::string authorization;
  net::KeyPair identity;
  std::optional<WallTime> expires;
};

// Throws ConfigError, naming `source`, if the token could not stand in a header.
std::string bearer(std::string_view token, std::string_view source);

// Keeps a user's credential current: rereads its files, or runs its plugin again.
class Credentials {
 public:
  Credentials(IoLoop& loop, User user);

  // Callers share one run of the plugin, which goes on if they are cancelled.
  Task<> refresh();
  const Credential& current() const { return current_; }
  // After a 401. True if the next refresh() may bring a different credential.
  bool reject();

 private:
  void read_files();
  Task<> run_plugin();

  IoLoop& loop_;
  User user_;
  Credential current_;
  std::optional<MonoTime> obtained_;
  bool rejected_ = false;
  std::string plugin_failure_;
  TaskGroup plugin_;
};

}  // namespace claimkeeper::kube

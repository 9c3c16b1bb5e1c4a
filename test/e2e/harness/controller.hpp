#pragma once

#include "test/e2e/harness/api.hpp"
#include "test/e2e/harness/process.hpp"
#include "test/e2e/harness/wait.hpp"

namespace claimkeeper::e2e {

// Runs the binary to its end. Throws if it crashes or a sanitizer reports. A failed test shows its output.
Outcome run_claimkeeper(const Strings& arguments, const Strings& environment = {});

enum class Await { Ready, Listening };

// `claimkeeper run`. The test fails unless it lives until it is stopped, and then exits with 0. A failed test
// shows its log.
class Controller {
 public:
  Controller(const Strings& flags, const Strings& environment, Await await = Await::Ready);
  ~Controller();

  void await_ready();
  void await_log(const std::string& text);
  std::string log() const { return process_.err(); }

  HttpReply get(const std::string& path) const { return http_get(address_, path); }
  // `series` as /metrics prints it, such as claimkeeper_claims_deleted_total{reason="ScaledDown"}. 0 if
  // absent.
  double metric(const std::string& series) const;
  void await_metric(const std::string& series, double value) const;

  void signal(int number) { process_.signal(number); }
  // With SIGTERM. The destructor does it otherwise.
  void stop();
  // With SIGKILL.
  void kill();

 private:
  void await_while_alive(const std::string& what, const std::function<bool()>& holds);

  Process process_;
  std::string address_;
  bool stopped_ = false;
};

}  // namespace claimkeeper::e2e

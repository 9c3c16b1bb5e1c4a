#include "test/e2e/harness/controller.hpp"

#include <fmt/core.h>

#include <csignal>

#include "kube/base/text.hpp"
#include "test/e2e/harness/cluster.hpp"
#include "test/e2e/harness/report.hpp"

namespace claimkeeper::e2e {
namespace {

constexpr std::string_view kServing = "serving metrics and probes";

Command claimkeeper_command(const Strings& arguments, const Strings& environment) {
  const Strings isolated{"KUBECONFIG=" + cluster_info("kubeconfig"),
                         "NAMESPACES=", "PROVISIONERS=", "POD_NAMESPACE="};
  return {concat({claimkeeper_binary()}, arguments), concat(isolated, environment)};
}

bool has_sanitizer_report(const std::string& err) {
  return err.find("Sanitizer") != std::string::npos || err.find("runtime error:") != std::string::npos;
}

}  // namespace

Outcome run_claimkeeper(const Strings& arguments, const Strings& environment) {
  Outcome outcome = run(claimkeeper_command(arguments, environment));
  const std::string transcript =
      fmt::format("--- claimkeeper {} (exit status {})\n{}{}", join(arguments, " "), outcome.status,
                  shorten(outcome.out, 3000), outcome.err);
  if (outcome.status > 2 || has_sanitizer_report(outcome.err)) throw std::runtime_error(transcript);
  // Tests poll with `plan`, and its JSON would bury the rest.
  if (!outcome.out.starts_with('{')) show_on_failure(transcript);
  return outcome;
}

Controller::Controller(const Strings& flags, const Strings& environment, Await await)
    : process_(claimkeeper_command(concat({"run", "--http-endpoint=127.0.0.1:0"}, flags), environment)) {
  try {
    await_log(std::string(kServing));
    const std::string text = log();
    std::string_view rest = std::string_view(text).substr(text.find("127.0.0.1:", text.find(kServing)));
    address_ = take_any_of(rest, "0123456789.:");
    if (await == Await::Ready) await_ready();
  } catch (const std::exception&) {
    show_on_failure(log());
    throw;
  }
}

Controller::~Controller() {
  try {
    if (!stopped_) stop();
  } catch (const std::exception& error) {
    record_failure(error.what());
  }
  show_on_failure("--- the controller's log\n" + log());
}

void Controller::await_while_alive(const std::string& what, const std::function<bool()>& holds) {
  eventually(what, [&] {
    if (process_.has_ended()) throw std::runtime_error("the controller exited before " + what);
    return holds();
  });
}

void Controller::await_ready() {
  await_while_alive("its readiness", [this] { return get("/readyz").status == 200; });
}

void Controller::await_log(const std::string& text) {
  await_while_alive("the log line " + text, [&] { return log().find(text) != std::string::npos; });
}

double Controller::metric(const std::string& series) const {
  const std::string text = get("/metrics").body;
  const std::size_t line = text.find("\n" + series + " ");
  return line == std::string::npos ? 0 : std::stod(text.substr(line + series.size() + 2));
}

void Controller::await_metric(const std::string& series, double value) const {
  eventually_equals(
      series, [&] { return std::to_string(metric(series)); }, std::to_string(value));
}

void Controller::stop() {
  stopped_ = true;
  if (process_.has_ended()) throw std::runtime_error("the controller exited by itself");
  process_.signal(SIGTERM);
  process_.signal(SIGCONT);
  const Outcome outcome = process_.wait();
  if (outcome.status != 0 || has_sanitizer_report(outcome.err)) {
    throw std::runtime_error(
        fmt::format("the controller did not stop cleanly: exit status {}", outcome.status));
  }
}

void Controller::kill() {
  stopped_ = true;
  process_.signal(SIGKILL);
  if (process_.wait().status != 128 + SIGKILL) throw std::runtime_error("the controller exited by itself");
}

}  // namespace claimkeeper::e2e

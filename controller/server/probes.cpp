#include "controller/server/probes.hpp"

namespace claimkeeper::server {
namespace {

Response verdict(const std::string& problem, int failure_status) {
  return problem.empty() ? Response{200, "ok"} : Response{failure_status, problem + "\n"};
}

}  // namespace

Service probes_and_metrics(const Metrics& metrics, Checks checks) {
  return {.handle = [&metrics, checks = std::move(checks)](const Request& request) -> Response {
    if (request.method != "GET" && request.method != "HEAD") return {405, "only GET and HEAD\n"};
    if (request.path == "/healthz") return {200, "ok"};
    if (request.path == "/readyz") return verdict(checks.readiness(), 503);
    if (request.path == "/healthz/leader-election") return verdict(checks.leadership(), 500);
    if (request.path == "/metrics")
      return {200, metrics.render(), "text/plain; version=0.0.4; charset=utf-8"};
    return {404, "try /metrics, /healthz, /readyz or /healthz/leader-election\n"};
  }};
}

}  // namespace claimkeeper::server

#include "controller/server/probes.hpp"

namespace claimkeeper::server {
namespace {

Response verdict(const std::string& problem, int failure_status) {
  return problem.empty() ? Response{200, "ok"} : Response{failure_status, problem + "\n"};
}

Task<Response> respond(Request request, const Metrics& metrics, Checks checks) {
  if (request.method != "GET" && request.method != "HEAD") co_return Response{405, "only GET and HEAD\n"};
  if (request.path == "/healthz") co_return Response{200, "ok"};
  if (request.path == "/readyz") co_return verdict(checks.readiness(), 503);
  if (request.path == "/healthz/leader-election") co_return verdict(checks.leadership(), 500);
  if (request.path == "/metrics") {
    co_return Response{200, metrics.render(), "text/plain; version=0.0.4; charset=utf-8"};
  }
  co_return Response{404, "try /metrics, /healthz, /readyz or /healthz/leader-election\n"};
}

}  // namespace

Service probes_and_metrics(const Metrics& metrics, Checks checks) {
  return {.handle = [&metrics, checks = std::move(checks)](Request request) {
    return respond(std::move(request), metrics, checks);
  }};
}

}  // namespace claimkeeper::server

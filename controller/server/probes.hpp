#pragma once

#include "controller/server/http_server.hpp"
#include "kube/base/metrics.hpp"

namespace claimkeeper::server {

// Each returns what is wrong, or nothing.
struct Checks {
  std::function<std::string()> readiness;
  std::function<std::string()> leadership;
};

// /metrics, /healthz, /readyz and /healthz/leader-election.
Service probes_and_metrics(const Metrics& metrics, Checks checks);

// The conventional process_* series, from /proc.
void add_process_metrics(Metrics& metrics, WallTime started);

}  // namespace claimkeeper::server

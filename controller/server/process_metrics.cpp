#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "controller/server/probes.hpp"

namespace claimkeeper::server {
namespace {

constexpr MetricName kCpu{"process_cpu_seconds_total", "User and system CPU time spent."};
constexpr MetricName kResident{"process_resident_memory_bytes", "Resident memory size."};
constexpr MetricName kVirtual{"process_virtual_memory_bytes", "Virtual memory size."};
constexpr MetricName kOpenFiles{"process_open_fds", "Open file descriptors."};
constexpr MetricName kMaxFiles{"process_max_fds", "The limit on open file descriptors."};
constexpr MetricName kStarted{"process_start_time_seconds", "When the process started, in Unix time."};

double cpu_seconds() {
  timespec used{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

void update(Metrics& metrics) {
  prometheus::Counter& cpu = metrics.counter(kCpu);
  cpu.Increment(cpu_seconds() - cpu.Value());

  double virtual_pages = 0;
  double resident_pages = 0;
  if (std::ifstream statm("/proc/self/statm"); statm >> virtual_pages >> resident_pages) {
    const auto page = static_cast<double>(::sysconf(_SC_PAGESIZE));
    metrics.gauge(kVirtual).Set(virtual_pages * page);
    metrics.gauge(kResident).Set(resident_pages * page);
  }
  std::error_code no_proc;
  const std::filesystem::directory_iterator files("/proc/self/fd", no_proc);
  if (!no_proc) metrics.gauge(kOpenFiles).Set(static_cast<double>(std::distance(begin(files), end(files))));
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    metrics.gauge(kMaxFiles).Set(static_cast<double>(limit.rlim_cur));
  }
}

}  // namespace

void add_process_metrics(Metrics& metrics, WallTime started) {
  metrics.gauge(kStarted).Set(to_seconds(started.time_since_epoch()));
  metrics.before_scrape([&metrics] { update(metrics); });
}

}  // namespace claimkeeper::server

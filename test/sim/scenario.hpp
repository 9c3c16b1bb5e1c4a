#pragma once

#include "test/sim/object.hpp"

namespace claimkeeper::sim {

inline constexpr Duration kLease = 60s;
inline constexpr Duration kRenewDeadline = 40s;
inline constexpr Duration kRetryPeriod = 30s;
// How much faster or slower than true time a process's clock may run.
inline constexpr double kRateSkew = 0.001;

// What stays the same throughout an episode.
struct Scenario {
  explicit Scenario(Random& random)
      : replicas(random.chance(0.17) ? 2 + random.below(2) : 1),
        grace_period(random.pick<Duration>({0s, 0s, 5s, 60s})),
        undo_window(random.pick<Duration>({0s, 10s, 90s})),
        reclaim(random.chance(0.7) ? Reclaim::Delete : Reclaim::Retain),
        frees_retained_volumes(random.chance(0.5)),
        clock_skew(random.chance(0.3) ? 3s : 0s),
        watch_timeout(random.chance(0.03) ? 2min : 2h),
        request_timeout(random.pick<Duration>({5s, 20s, 50s})),
        kubernetes_delay(random.pick<Duration>({20ms, 300ms, 3s})),
        namespaces(random.chance(0.15) ? std::vector<std::string>{"a", "b"} : std::vector<std::string>{"a"}) {
  }

  bool elects() const { return replicas > 1; }
  // The most by which two wall clocks can disagree.
  Duration clock_error(Time now) const {
    return clock_skew == Duration::zero() ? Duration() : 2 * (clock_skew + scaled(now, kRateSkew));
  }

  int replicas;
  Duration grace_period;
  Duration undo_window;
  Reclaim reclaim;
  bool frees_retained_volumes;
  // The furthest that a wall clock starts from true time. Without it, clocks also keep their rate.
  Duration clock_skew;
  Duration watch_timeout;
  Duration request_timeout;
  Duration kubernetes_delay;
  std::vector<std::string> namespaces;
};

}  // namespace claimkeeper::sim

#include "test/sim/episode.hpp"

#include "kube/base/log.hpp"
#include "test/sim/kubernetes.hpp"
#include "test/sim/oracle.hpp"
#include "test/sim/user.hpp"
#include "test/sim/weather.hpp"

namespace claimkeeper::sim {
namespace {

constexpr int kChapters = 2;
// The last fault, then a request's time-out or the lease, then the longest back-off after a failure.
constexpr Duration kRecovery = Weather::kLongestFault + kLease + 70s;
// Every grace period and undo window.
constexpr Duration kTimers = 4min;
// A claim that a reference or a snapshot held is tried again after at most this long.
constexpr Duration kLongestHold = 15min;
constexpr Duration kSilence = 2min;

class Episode {
 public:
  Episode(std::uint64_t seed, EpisodeOptions options)
      : options_(options), scheduler_(seed, options.prints_trace) {}

  Result run() {
    try {
      live();
    } catch (const std::exception& error) {
      scheduler_.fail(error.what());
    }
    return scheduler_.result();
  }

 private:
  void live() {
    user_.install();
    // Sometimes claimkeeper comes to a cluster that has a past.
    if (random_.chance(0.2)) use(3);
    fleet_.start(weather_);
    recover(5s);
    for (int i = 0; i < kChapters && !scheduler_.failed(); ++i) chapter();
    if (!scheduler_.failed()) settle();
  }

  void chapter() {
    if (random_.chance(0.75)) weather_.begin_storm();
    races_left_ = random_.below(4);
    use(4 + random_.below(5));
    races_left_ = 0;
    weather_.end_storm();
    // Whatever a standby has come to believe matters only once it leads.
    if (scenario_.elects() && random_.chance(0.5)) {
      scheduler_.after(5s, [this] { weather_.restart_a_replica(); });
    }
    scheduler_.run_for(20s);
    recover(oracle_.sight().disturbed() ? kRecovery : 0s);
  }

  void use(int actions) {
    for (int i = 0; i < actions && !scheduler_.failed(); ++i) {
      weather_.strike();
      oracle_.look();
      user_.act();
      scheduler_.run_for(random_.between(0ms, random_.pick<Duration>({30ms, 2s, 10s, 30s})));
    }
    count_reasons();
  }

  void recover(Duration length) {
    scheduler_.run_for(length);
    oracle_.sight().recover();
    while (!scheduler_.failed() && !oracle_.look()) scheduler_.run_for(1s);
    scheduler_.trace("all is seen");
  }

  void settle() {
    bool may_be_held = false;
    for (Version version = 1; version <= history_.version(); ++version) {
      may_be_held = may_be_held || history_.change(version).object.name == "referrer";
    }
    scheduler_.run_for(may_be_held ? kLongestHold + kTimers : kTimers);
    count_reasons();
    oracle_.expect_settled();
    scheduler_.run_for(kSilence);
  }

  void count_reasons() {
    if (options_.counts_reasons) fleet_.count_reasons();
  }

  // Chance alone would seldom put a change into the few milliseconds that matter most.
  void maybe_race(const Request& request) {
    const bool decisive = request.method == kube::Method::Delete ||
                          (request.kind == Kind::Volume && request.is_write()) ||
                          (request.kind == Kind::Class && !request.from);
    if (!decisive || races_left_ == 0 || !random_.chance(0.4)) return;
    --races_left_;
    scheduler_.after(random_.between(0ms, 15ms), [this, request] { user_.race(request); });
  }

  EpisodeOptions options_;
  Scheduler scheduler_;
  Random& random_ = scheduler_.random();
  Scenario scenario_{random_};
  History history_{scheduler_};
  Oracle oracle_{scheduler_, history_, scenario_};
  ApiServer server_{scheduler_, history_, oracle_};
  Kubernetes kubernetes_{scheduler_, history_, scenario_.kubernetes_delay};
  Fleet fleet_{scheduler_, history_, scenario_};
  User user_{scheduler_, history_, scenario_, fleet_};
  Weather weather_{scheduler_, history_, server_,
                   oracle_,    fleet_,   [this](const Request& request) { maybe_race(request); }};
  int races_left_ = 0;
};

}  // namespace

Result run_episode(std::uint64_t seed, EpisodeOptions options) {
  log::configure(options.prints_trace ? log::Level::Info : log::Level::Off, log::Format::Text);
  return Episode(seed, options).run();
}

}  // namespace claimkeeper::sim

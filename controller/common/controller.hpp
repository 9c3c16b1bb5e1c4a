#pragma once

#include "controller/common/cluster.hpp"
#include "controller/common/events.hpp"

namespace claimkeeper {

enum class Mode { Act, DryRun };

// How long after its last reply a round of live reads may justify a write.
inline constexpr Duration kLiveReadLifetime = 2s;
// Timers run on the monotonic clock, so a wait for a wall-clock time looks up this often.
inline constexpr Duration kLongestWallWait = 1h;

// What every controller works with.
struct Context {
  Loop& loop;
  kube::Client& client;
  Metrics& metrics;
  Events& events;
  Cluster& cluster;
  const Settings& settings;
  Mode mode;
  // A standby judges everything too, for its metrics, and leaves the acting to the leader.
  std::function<bool()> leading;

  bool dry_run() const { return mode == Mode::DryRun; }

  // One log line and one Event, or in a dry run just the line.
  void announce(const kube::Resource& resource, const kube::ObjectMeta& about, std::string_view headline,
                const Event& event) const;
};

// Each controller follows the caches from its construction, and works once they are synced.
class Controller {
 public:
  virtual ~Controller() = default;

  // Never ends.
  virtual Task<> run() = 0;
  // At the start, and whenever this process becomes the leader.
  virtual void queue_everything() = 0;
  // The age of its oldest unfinished piece of work.
  virtual Duration longest_running() const = 0;
};

// A merge patch that sets one annotation, or removes it if the value is null.
inline Json annotation_patch(std::string_view key, Json value) {
  Json patch;
  patch.at("metadata").at("annotations").at(key) = std::move(value);
  return patch;
}

}  // namespace claimkeeper

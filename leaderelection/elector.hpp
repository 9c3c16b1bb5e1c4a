#pragma once

#include <optional>
#include <string>

#include "kube/objects/cluster.hpp"

namespace claimkeeper::leaderelection {

struct Timings {
  // How long standbys wait for a renewal.
  Duration lease = 15s;
  // How long a renewal lets the leader write, counted from when it was sent.
  Duration renew_deadline = 10s;
  Duration retry_period = 5s;

  // Empty if they are consistent.
  std::string problem() const;
};

// Who leads, as a pure state machine over a Lease that client-go can share. It never compares the Lease's
// timestamps with a clock: a lease runs from when this process saw it change.
class Elector {
 public:
  struct Step {
    enum class Kind { Wait, Read, Write };
    Kind kind;
    // How long to wait, or to allow the request.
    Duration duration;
  };

  Elector(Symbol identity, Timings timings) : identity_(std::move(identity)), timings_(timings) {}

  Step next(MonoTime now);
  // What to write: over lease(), or as a new Lease if there is none.
  kube::Lease::Spec claim(WallTime now) const;
  // Empty unless the last Lease seen names this process.
  std::optional<kube::Lease::Spec> release(WallTime now) const;

  void read(const std::optional<kube::Lease>& lease, MonoTime now);
  // A watch may run behind our own requests, so what it repeats is ignored.
  void watched(const kube::Lease& lease, MonoTime now);
  void watched_deletion(const kube::Lease& lease, MonoTime now);
  void written(const kube::Lease& lease, MonoTime sent, MonoTime now);
  // Closes the fence, before a release is sent.
  void resign() { renewed_.reset(); }
  void conflicted(MonoTime now);
  void failed(MonoTime now);

  // The fence.
  bool leading(MonoTime now) const { return renewed_ && now < *renewed_ + timings_.renew_deadline; }
  // It should have renewed or stepped down long ago, so whatever drives it has stopped.
  bool stuck(MonoTime now) const { return renewed_ && now > *renewed_ + timings_.lease + 20s; }
  const std::optional<kube::Lease>& lease() const { return lease_; }

 private:
  void observe(const std::optional<kube::Lease>& lease, MonoTime now);
  Step request(Step::Kind kind) const;

  Symbol identity_;
  Timings timings_;
  std::optional<kube::Lease> lease_;
  bool must_read_ = true;
  // When the last successful renewal was sent, for as long as this process leads.
  std::optional<MonoTime> renewed_;
  // Until when another process may be writing.
  std::optional<MonoTime> taken_until_;
  MonoTime next_poll_;
  std::optional<MonoTime> paused_until_;
  int failures_ = 0;
};

}  // namespace claimkeeper::leaderelection

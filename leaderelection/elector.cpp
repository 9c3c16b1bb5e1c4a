#include "leaderelection/elector.hpp"

#include <algorithm>
#include <limits>

namespace claimkeeper::leaderelection {

using Kind = Elector::Step::Kind;

std::string Timings::problem() const {
  if (retry_period <= Duration::zero()) return "--leader-election-retry-period must be more than 0";
  if (lease > 24h) return "--leader-election-lease-duration must be at most 24h";
  if (lease <= renew_deadline) {
    return fmt::format(
        "--leader-election-lease-duration ({}) must be longer than --leader-election-renew-deadline ({})",
        format_duration(lease), format_duration(renew_deadline));
  }
  if (renew_deadline <= scaled(retry_period, 1.2)) {
    return fmt::format(
        "--leader-election-renew-deadline ({}) must be longer than 1.2 times --leader-election-retry-period "
        "({})",
        format_duration(renew_deadline), format_duration(retry_period));
  }
  return "";
}

Elector::Step Elector::next(MonoTime now) {
  if (renewed_ && !leading(now)) {
    renewed_.reset();
    must_read_ = true;
  }
  if (paused_until_ && now < *paused_until_) return {Kind::Wait, *paused_until_ - now};
  if (must_read_) return request(Kind::Read);

  if (renewed_) {
    const MonoTime due = *renewed_ + timings_.retry_period;
    return now >= due || !lease_ ? request(Kind::Write) : Step{Kind::Wait, due - now};
  }
  if (!taken_until_ || now >= *taken_until_) return request(Kind::Write);
  if (now >= next_poll_) return request(Kind::Read);
  return {Kind::Wait, std::min(next_poll_, *taken_until_) - now};
}

// A leader's first try leaves time for a second, in case its connection has died in silence.
Elector::Step Elector::request(Kind kind) const {
  const bool hurried = renewed_ && failures_ == 0;
  return {kind,
          hurried ? (timings_.renew_deadline - timings_.retry_period) / 2 : timings_.renew_deadline / 2};
}

kube::Lease::Spec Elector::claim(WallTime now) const {
  // Rounded up: standbys must never wait less than this process assumes.
  kube::Lease::Spec spec{identity_, std::chrono::ceil<std::chrono::seconds>(timings_.lease), now, now, 0};
  if (!lease_) return spec;
  spec.transitions = lease_->spec.transitions;
  if (lease_->spec.holder == identity_) {
    spec.acquired = lease_->spec.acquired;
  } else if (spec.transitions < std::numeric_limits<std::int32_t>::max()) {
    ++spec.transitions;
  }
  return spec;
}

std::optional<kube::Lease::Spec> Elector::release(WallTime now) const {
  if (!lease_ || lease_->spec.holder != identity_) return std::nullopt;
  return kube::Lease::Spec{{}, 1s, now, now, lease_->spec.transitions};
}

void Elector::observe(const std::optional<kube::Lease>& lease, MonoTime now) {
  // Deleting the Lease does not stop its holder, so the wait for it stands.
  if (lease) {
    const bool changed = !lease_ || lease_->spec != lease->spec;
    if (lease->spec.holder != identity_) renewed_.reset();
    if (lease->spec.holder.empty() || lease->spec.holder == identity_) {
      taken_until_.reset();
    } else if (changed) {
      taken_until_ = now + lease->spec.duration;
      failures_ = 0;
    }
  }
  lease_ = lease;
}

void Elector::read(const std::optional<kube::Lease>& lease, MonoTime now) {
  observe(lease, now);
  must_read_ = false;
  next_poll_ = now + timings_.retry_period;
}

void Elector::watched(const kube::Lease& lease, MonoTime now) {
  if (lease_ && lease.meta.version.older_than(lease_->meta.version)) return;
  observe(lease, now);
  next_poll_ = now + scaled(timings_.retry_period, 1.5);
}

void Elector::watched_deletion(const kube::Lease& lease, MonoTime now) {
  if (lease_ && lease_->meta.uid == lease.meta.uid) observe(std::nullopt, now);
}

void Elector::written(const kube::Lease& lease, MonoTime sent, MonoTime now) {
  failures_ = 0;
  // The watch has already shown what came after this write.
  if (lease_ && lease.meta.version.older_than(lease_->meta.version) && lease_->spec.holder != identity_) {
    return;
  }
  observe(lease, now);
  renewed_ = sent;
}

void Elector::conflicted(MonoTime now) {
  must_read_ = true;
  if (failures_ == 0) {
    ++failures_;
  } else {
    failed(now);
  }
}

void Elector::failed(MonoTime now) {
  ++failures_;
  paused_until_ = now + std::min<Duration>(timings_.retry_period / 5, 1s);
}

}  // namespace claimkeeper::leaderelection

#include "controller/disks/history.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace claimkeeper::disks {
namespace {

using kube::PodPhase;
using State = Mount::State;

State state_of(const kube::Pod& pod, const Mount& so_far, const Usage& usage) {
  // A kubelet also reports Failed for a healthy pod that it stopped on deletion.
  const bool stopped = pod.meta.deleting && so_far.state == State::Mounted;
  if (pod.phase == PodPhase::Failed && !stopped) return State::Failed;
  if (pod.phase == PodPhase::Running || pod.phase == PodPhase::Succeeded || so_far.mounted) {
    return State::Mounted;
  }
  for (const kube::VolumeAttachment* attachment : usage.attachments) {
    if (attachment->node != pod.node) continue;
    if (attachment->attached) return State::Attached;
    if (attachment->failed) return State::Failed;
  }
  return State::Pending;
}

void update(Mount& mount, const kube::Pod& pod, const Usage& usage, WallTime now) {
  mount.pod = pod.meta.name;
  mount.pod_uid = pod.meta.uid;
  if (!pod.node.empty()) mount.host = pod.node;
  if (!pod.host_ip.empty()) mount.host_ip = pod.host_ip;
  mount.state = state_of(pod, mount, usage);
  if (mount.state == State::Mounted && !mount.mounted) {
    mount.mounted = pod.terminated() ? pod.meta.created : now;
  }
  if (!pod.terminated()) {
    mount.unmounted.reset();
  } else if (!mount.unmounted) {
    mount.unmounted = std::max(pod.finished, mount.mounted.value_or(pod.finished));
  }
}

// Uses that go on come last.
bool ended_earlier(const Mount& a, const Mount& b) {
  const auto order = [](const Mount& mount) {
    return std::tuple(mount.unmounted.value_or(WallTime::max()), mount.mounted, mount.pod_uid);
  };
  return order(a) < order(b);
}

void prune(std::vector<Mount>& history, Retention retention, WallTime now) {
  std::vector<Mount> oldest_first = history;
  std::sort(oldest_first.begin(), oldest_first.end(), ended_earlier);
  const auto last_host = std::find_if(oldest_first.rbegin(), oldest_first.rend(),
                                      [](const Mount& mount) { return !mount.host.empty(); });

  std::set<kube::Uid> dropped;
  for (const Mount& mount : oldest_first) {
    const bool pinned =
        retention.keeps_last_host && last_host != oldest_first.rend() && &mount == &*last_host;
    if (!mount.unmounted || pinned) continue;
    if (now >= *mount.unmounted + retention.period || history.size() - dropped.size() > kMostMounts) {
      dropped.insert(mount.pod_uid);
    }
  }
  std::erase_if(history, [&dropped](const Mount& mount) { return dropped.contains(mount.pod_uid); });
}

}  // namespace

std::vector<Mount> update_history(std::vector<Mount> history, const Usage& usage, Retention retention,
                                  WallTime now) {
  now = std::chrono::floor<std::chrono::seconds>(now);
  std::map<kube::Uid, std::size_t> positions;
  for (std::size_t i = 0; i < history.size(); ++i) positions[history[i].pod_uid] = i;
  const auto entry_for = [&](const kube::Pod& pod) -> Mount& {
    const auto [position, is_new] = positions.try_emplace(pod.meta.uid, history.size());
    return is_new ? history.emplace_back() : history[position->second];
  };

  for (const Ptr<kube::Pod>& pod : usage.departed_pods) {
    if (Mount& mount = entry_for(*pod); !mount.unmounted) update(mount, *pod, usage, now);
  }
  std::set<kube::Uid> present;
  for (const kube::Pod* pod : usage.pods) {
    update(entry_for(*pod), *pod, usage, now);
    present.insert(pod->meta.uid);
  }
  for (Mount& mount : history) {
    if (!mount.unmounted && !present.contains(mount.pod_uid)) mount.unmounted = now;
  }
  prune(history, retention, now);
  return history;
}

std::optional<WallTime> next_expiry(const std::vector<Mount>& history, Duration period, WallTime now) {
  std::optional<WallTime> next;
  for (const Mount& mount : history) {
    if (!mount.unmounted || *mount.unmounted + period <= now) continue;
    next = std::min(next.value_or(WallTime::max()), *mount.unmounted + period);
  }
  return next;
}

std::vector<Symbol> earlier_hosts(const std::vector<Mount>& history) {
  std::vector<Mount> latest_first = history;
  std::sort(latest_first.rbegin(), latest_first.rend(), ended_earlier);
  std::vector<Symbol> hosts;
  for (const Mount& mount : latest_first) {
    const bool had_it = !mount.host.empty() && (mount.mounted || mount.state == State::Attached);
    if (had_it && std::find(hosts.begin(), hosts.end(), mount.host) == hosts.end()) {
      hosts.push_back(mount.host);
    }
  }
  return hosts;
}

}  // namespace claimkeeper::disks

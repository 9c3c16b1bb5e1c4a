#pragma once

#include "controller/disks/disk.hpp"

// A disk's mount history. Pure.
namespace claimkeeper::disks {

inline constexpr std::size_t kMostMounts = 32;

struct Usage {
  std::vector<const kube::Pod*> pods;
  // The last state of pods that have gone since the history was written.
  std::vector<Ptr<kube::Pod>> departed_pods;
  std::vector<const kube::VolumeAttachment*> attachments;
};

struct Retention {
  Duration period;
  // A node-local disk never forgets the last use of its host.
  bool keeps_last_host = false;
};

std::vector<Mount> update_history(std::vector<Mount> history, const Usage& usage, Retention retention,
                                  WallTime now);

// When update_history() will next drop an entry.
std::optional<WallTime> next_expiry(const std::vector<Mount>& history, Duration period, WallTime now);

// Hosts that have had the disk, the latest first.
std::vector<Symbol> earlier_hosts(const std::vector<Mount>& history);

}  // namespace claimkeeper::disks

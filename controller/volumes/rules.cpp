#include "controller/volumes/rules.hpp"

#include <array>

#include "controller/common/policy.hpp"

namespace claimkeeper::volumes {
namespace {

using kube::ReclaimPolicy;
using kube::Volume;
using kube::VolumePhase;

bool is_released(const Volume& volume) {
  return volume.phase == VolumePhase::Released || volume.phase == VolumePhase::Failed;
}

// Only the volume's own class counts: nothing that a tenant can write.
ReclaimPolicy final_policy(const Volume& volume, ReclaimPolicy original, const Cluster& cluster) {
  const auto own_class = cluster.classes.named(volume.storage_class);
  const bool frees = original == ReclaimPolicy::Retain && own_class && frees_retained_volumes(*own_class) &&
                     volume.meta.annotations.contains(kube::annotation::kProvisionedBy);
  return frees ? ReclaimPolicy::Delete : original;
}

bool in_scope(const Volume& volume, const std::optional<Note>& note, const Cluster& cluster,
              const Scope& scope) {
  if (!scope.has_namespace(note ? note->claim.ns : volume.claim.ns)) return false;
  if (const auto its_class = cluster.classes.named(note ? note->storage_class : volume.storage_class)) {
    return scope.has_provisioner(its_class->provisioner);
  }
  return note ||
         scope.has_provisioner(volume.meta.annotations.find(kube::annotation::kProvisionedBy).value_or(""));
}

std::string pause_on(const Volume& volume, const Note& note, const Cluster& cluster) {
  if (const auto ns = cluster.namespaces.named(note.claim.ns); ns && is_paused(ns->meta)) {
    return fmt::format("Namespace {} is paused.", note.claim.ns);
  }
  for (const Symbol& name : {note.storage_class, volume.storage_class}) {
    if (const auto its_class = cluster.classes.named(name); its_class && is_paused(its_class->meta)) {
      return fmt::format("StorageClass {} is paused.", name);
    }
  }
  return "";
}

// A misspelt or misplaced key may have been meant as a hold.
std::string doubt_about(const Volume& volume, const Note& note, const Cluster& cluster) {
  if (const auto stray = find_stray_key(volume.meta)) return fmt::format("It {}.", stray->description);
  if (const auto ns = cluster.namespaces.named(note.claim.ns)) {
    if (const auto problem = Policy::read(Level::Namespace, ns->meta).problem) {
      return fmt::format("Namespace {} {}.", note.claim.ns, problem->description);
    }
  }
  for (const Symbol& name : {note.storage_class, volume.storage_class}) {
    const auto its_class = cluster.classes.named(name);
    if (!its_class) continue;
    if (const auto problem = Policy::read(Level::Class, its_class->meta).problem) {
      return fmt::format("StorageClass {} {}.", name, problem->description);
    }
  }
  return "";
}

Verdict without_note(const Volume& volume) {
  if (!is_released(volume)) return {};
  if (volume.reclaim_policy == ReclaimPolicy::Retain) {
    return {Reason::Released,
            "Its claim is gone and its reclaim policy is Retain, so it stays until someone removes it."};
  }
  return {Reason::Released, "Its claim is gone, and its provisioner has not removed it yet."};
}

Verdict once_released(const Volume& volume, const Note& note, const Cluster& cluster, WallTime now) {
  const bool of_noted_claim = volume.claim.uid == note.claim.uid;
  Verdict verdict{.restorable = volume.claim.ns == note.claim.ns && !volume.meta.deleting,
                  .policy = note.original_policy};
  // A claim can take long to go, and its volume cannot be restored before it has.
  verdict.expires = std::max(note.expires, volume.phase_since + (note.expires - note.noted));
  if (note.expires == note.noted) verdict.expires = note.expires;
  // The class must have asked for the storage to be freed then, and must still.
  if (of_noted_claim && note.final_policy == final_policy(volume, note.original_policy, cluster)) {
    verdict.policy = note.final_policy;
  }
  const std::string_view then =
      verdict.policy == ReclaimPolicy::Retain ? "it stays, as Retain" : "its storage is freed";

  const auto because = [&verdict](Reason reason, std::string message) {
    verdict.reason = reason;
    verdict.message = std::move(message);
    return verdict;
  };
  if (is_kept(volume.meta)) return because(Reason::Protected, fmt::format("It has {}.", keys::kKeep));
  if (std::string pause = pause_on(volume, note, cluster); !pause.empty()) {
    return because(Reason::Paused, pause);
  }
  if (std::string doubt = doubt_about(volume, note, cluster); !doubt.empty()) {
    return because(Reason::InvalidPolicy, doubt);
  }
  if (now < *verdict.expires) {
    return because(Reason::UndoWindow, fmt::format("It can be restored until {}; then {}.",
                                                   format_rfc3339(*verdict.expires), then));
  }
  return because(Reason::Expired, fmt::format("Its undo window has ended, so {}.", then));
}

Verdict with_note(const Volume& volume, const Note& note, const Cluster& cluster, WallTime now) {
  if (volume.claim.uid.empty()) {
    const bool ours = volume.claim.ns == note.claim.ns;
    return {.reason = Reason::Reserved,
            .message =
                ours ? fmt::format("It is reserved for claim {}. If a restore was cut short, run it again.",
                                   volume.claim.key().str())
                     : "Someone has changed its claimRef.",
            .restorable = ours && !volume.meta.deleting};
  }
  if (is_released(volume)) return once_released(volume, note, cluster, now);
  if (volume.claim.uid == note.claim.uid || volume.phase != VolumePhase::Bound) {
    return {.reason = Reason::AwaitingRelease,
            .message = "Its claim has not gone yet.",
            .policy = note.original_policy};
  }
  return {.reason = Reason::Rebound,
          .message = fmt::format("It is bound to claim {}.", volume.claim.key().str()),
          .policy = note.original_policy};
}

}  // namespace

std::string_view to_string(Reason reason) {
  constexpr std::array<std::string_view, 11> kNames{
      "Unconcerned", "Released", "UnreadableNote", "AwaitingRelease", "Rebound", "Reserved",
      "Protected",   "Paused",   "InvalidPolicy",  "UndoWindow",      "Expired"};
  return kNames.at(static_cast<std::size_t>(reason));
}

bool may_concern(const Volume& volume) {
  return has_note(volume) || is_released(volume);
}

bool frees_retained_volumes(const kube::StorageClass& storage_class) {
  const Policy policy = Policy::read(Level::Class, storage_class.meta);
  return storage_class.reclaim_policy == ReclaimPolicy::Retain && policy.retained_volume == Choice::Delete &&
         !policy.problem;
}

Verdict decide(const Volume& volume, const Cluster& cluster, const Scope& scope, WallTime now) {
  if (!may_concern(volume)) return {};
  std::optional<Note> note = note_of(volume);
  if (!in_scope(volume, note, cluster, scope)) return {};
  if (!has_note(volume)) return without_note(volume);
  if (!note) {
    if (!is_released(volume)) return {};
    return {Reason::UnreadableNote,
            fmt::format("Its {} is unreadable or from a newer release.", keys::kUndo)};
  }

  Verdict verdict = with_note(volume, *note, cluster, now);
  if (volume.reclaim_policy != ReclaimPolicy::Retain) {
    // Someone has overruled the note, and the provisioner may be at work already.
    if (is_released(volume)) return without_note(volume);
    verdict.policy = volume.reclaim_policy;
    verdict.restorable = false;
  }
  verdict.note = std::move(note);
  return verdict;
}

std::optional<Note> note_for(const kube::Claim& claim, const Volume& volume, const Cluster& cluster,
                             Duration window, WallTime now) {
  if (volume.claim.uid != claim.meta.uid) return std::nullopt;
  const std::optional<Note> earlier = note_of(volume);
  if (has_note(volume) && !earlier) {
    throw std::runtime_error(fmt::format("its {} is unreadable or from a newer release", keys::kUndo));
  }
  const bool switched = earlier && volume.reclaim_policy == ReclaimPolicy::Retain;
  const ReclaimPolicy original = switched ? earlier->original_policy : volume.reclaim_policy;
  const ReclaimPolicy final = final_policy(volume, original, cluster);
  if (window == Duration::zero() && final == original && !earlier) return std::nullopt;
  if (volume.meta.deleting) throw std::runtime_error("it is being deleted, and a note would go with it");

  // Every attempt must change the volume, so that a revert based on an earlier one conflicts.
  if (earlier && earlier->noted == now) now += Duration(1);
  return Note{.claim = {claim.meta.ns, claim.meta.name, claim.meta.uid},
              .storage_class = claim.storage_class,
              .original_policy = original,
              .final_policy = final,
              .noted = now,
              .expires = now + window};
}

}  // namespace claimkeeper::volumes

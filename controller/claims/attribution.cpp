#include "controller/claims/attribution.hpp"

#include <algorithm>

#include "controller/claims/naming.hpp"
#include "controller/common/policy.hpp"
#include "kube/base/text.hpp"

namespace claimkeeper::claims {
namespace {

using kube::Claim;
using kube::StatefulSet;
using Sets = std::vector<const StatefulSet*>;

std::optional<std::string_view> record_text(const Claim& claim, const Sightings& sightings) {
  if (!sightings.unwritten_record.empty()) return sightings.unwritten_record.view();
  return claim.meta.annotations.find(keys::kRecord);
}

// A selector without matchLabels marks nothing, so then only the set's wanting the claim tells.
bool made(const StatefulSet& set, const Claim& claim) {
  return set.match_labels.empty() ? wants(set, claim) : claim.meta.labels.includes(set.match_labels);
}

bool has_marker(const Snapshot& snapshot) {
  const kube::ObjectMeta& meta = snapshot.claim->meta;
  if (!split_ordinal(meta.name)) return false;
  if (says(setting(meta, keys::kWhenDeleted), "delete")) return true;
  return snapshot.storage_class != nullptr &&
         says(meta.labels.find(marker_label_of(*snapshot.storage_class)), "true");
}

RecordedSet entry_for(const StatefulSet& set) {
  return {set.meta.name, set.meta.uid, set.meta.labels.only(is_own_key),
          set.meta.annotations.only(is_own_key), set.meta.deleting && set.meta.finalizers.contains("orphan")};
}

auto find_entry(Record& record, const StatefulSet& set) {
  return std::find_if(record.sets.begin(), record.sets.end(),
                      [&set](const RecordedSet& each) { return each.uid == set.meta.uid; });
}

void note_set(Record& record, const StatefulSet& set) {
  RecordedSet seen = entry_for(set);
  const auto entry = find_entry(record, set);
  if (entry == record.sets.end()) return record.sets.push_back(std::move(seen));
  seen.orphaned = seen.orphaned || (set.meta.deleting && entry->orphaned);
  *entry = std::move(seen);
}

// A relist reports a deletion with the last state cached, which must not erase what was learnt since. If the
// claim was written after that state, another leader may have recorded a later one, so both keep their say.
void note_departed_set(Record& record, const StatefulSet& set, const Claim& claim) {
  RecordedSet seen = entry_for(set);
  for (RecordedSet& each : record.sets) {
    if (each.uid == seen.uid) each.orphaned = seen.orphaned = each.orphaned || seen.orphaned;
  }
  if (std::find(record.sets.begin(), record.sets.end(), seen) != record.sets.end()) return;
  const auto entry = find_entry(record, set);
  if (entry == record.sets.end() || set.meta.version.older_than(claim.meta.version)) {
    record.sets.push_back(std::move(seen));
  } else {
    *entry = std::move(seen);
  }
}

bool names_a_sibling(const kube::Pod& pod, const Claim& claim) {
  const std::string_view stem = split_ordinal(claim.meta.name).value().stem;
  return std::any_of(pod.claims.begin(), pod.claims.end(), [stem](const Symbol& name) {
    const auto parts = split_ordinal(name);
    return parts && parts->stem == stem;
  });
}

const kube::Pod* note_orphans(Record& record, const Snapshot& snapshot) {
  const kube::Pod* witness = nullptr;
  for (const kube::Pod* pod : snapshot.orphans) {
    const std::string_view set_name = split_ordinal(pod->meta.name).value().stem;
    const bool uses_sibling = names_a_sibling(*pod, *snapshot.claim);
    if (uses_sibling) witness = pod;
    // The pod speaks of the latest set of its name. An earlier one keeps its own say.
    const auto latest = std::find_if(record.sets.rbegin(), record.sets.rend(), [&](const RecordedSet& each) {
      return each.name.empty() ? uses_sibling : each.name == set_name;
    });
    if (latest == record.sets.rend() || find_set(snapshot, *latest) != nullptr) continue;
    latest->orphaned = true;
    witness = pod;
  }
  return witness;
}

// An orphaned set hands over to its successor, and of gone sets that said the same, one is enough.
void drop_needless_sets(Record& record, const Snapshot& snapshot) {
  std::vector<RecordedSet> kept;
  for (const RecordedSet& entry : record.sets) {
    const auto succeeds = [&entry](const StatefulSet* set) {
      return set->meta.name == entry.name && !set->meta.deleting;
    };
    const auto repeats = [&](RecordedSet earlier) {
      const bool gone = find_set(snapshot, earlier) == nullptr;
      earlier.uid = entry.uid;
      return gone && earlier == entry;
    };
    const bool handed_over =
        entry.orphaned && std::any_of(snapshot.sets.begin(), snapshot.sets.end(), succeeds);
    const bool repeated = std::any_of(kept.begin(), kept.end(), repeats);
    if (find_set(snapshot, entry) != nullptr || !(handed_over || repeated)) kept.push_back(entry);
  }
  record.sets = std::move(kept);
}

std::string import_sign(const Snapshot& snapshot, const Sets& sets, bool has_own_record) {
  const Claim& claim = *snapshot.claim;
  if (const auto text = record_text(claim, snapshot.sightings); text && !has_own_record) {
    return Record::parse(*text) ? "its record is that of another claim, as after a restore or a copy"
                                : "its record is unreadable or from a newer release";
  }
  if (const auto restore = claim.meta.labels.find("velero.io/restore-name")) {
    return fmt::format("Velero restored it ({})", *restore);
  }
  const auto has_same_source = [&claim](const StatefulSet* set) {
    const kube::ClaimTemplate* source = template_for(*set, claim.meta.name);
    return source != nullptr && source->data_source == claim.data_source;
  };
  // A data source never changes, and a claim that failed this check would not have been given a record.
  if (!claim.data_source.empty() && !has_own_record &&
      std::none_of(sets.begin(), sets.end(), has_same_source)) {
    return fmt::format("it was filled from {} {}", printable(claim.data_source.kind),
                       printable(claim.data_source.name));
  }
  if (!claim.volume.empty() && !claim.meta.annotations.contains(kube::annotation::kBoundByController)) {
    return fmt::format("someone bound it to volume {} by name", printable(claim.volume));
  }
  return "";
}

const StatefulSet* find_wanting(const Sets& sets, const Claim& claim) {
  const StatefulSet* found = nullptr;
  for (const StatefulSet* set : sets) {
    if (wants(*set, claim) && (found == nullptr || (!made(*found, claim) && made(*set, claim)))) found = set;
  }
  return found;
}

Evidence evidence_for(const Snapshot& snapshot, const std::optional<Record>& stored,
                      const StatefulSet* maker) {
  if (maker != nullptr) return Evidence::SetLabels;
  if (stored && !stored->sets.front().name.empty()) return Evidence::Record;
  return has_marker(snapshot) ? Evidence::Marker : Evidence::None;
}

}  // namespace

std::optional<Record> own_record(const Claim& claim, const Sightings& sightings) {
  const auto text = record_text(claim, sightings);
  std::optional<Record> record = text ? Record::parse(*text) : std::nullopt;
  return record && record->claim == claim.meta.uid ? record : std::nullopt;
}

Attribution attribute(const Snapshot& snapshot) {
  const Claim& claim = *snapshot.claim;
  const Sightings& sightings = snapshot.sightings;
  Sets all_sets;
  for (const auto& set : sightings.departed_sets) all_sets.push_back(set.get());
  all_sets.insert(all_sets.end(), snapshot.sets.begin(), snapshot.sets.end());
  const auto first_maker =
      std::find_if(all_sets.begin(), all_sets.end(), [&](const auto* set) { return made(*set, claim); });
  const StatefulSet* maker = first_maker == all_sets.end() ? nullptr : *first_maker;

  Attribution result{.stored = own_record(claim, sightings), .wanted_by = find_wanting(snapshot.sets, claim)};
  result.evidence = evidence_for(snapshot, result.stored, maker);
  Record& record = result.record;
  record.claim = claim.meta.uid;

  if (result.wanted_by != nullptr) {
    record.wanted = true;
    note_set(record, *result.wanted_by);
    for (const StatefulSet* set : snapshot.sets) note_set(record, *set);
    return result;
  }

  if (result.stored) {
    record = *result.stored;
  } else if (maker != nullptr) {
    note_set(record, *maker);
  } else if (result.evidence == Evidence::Marker) {
    record.sets.emplace_back();
  }
  for (const auto& set : sightings.departed_sets) {
    note_departed_set(record, *set, claim);
    record.wanted = record.wanted || wants(*set, claim);
  }
  for (const StatefulSet* set : snapshot.sets) note_set(record, *set);
  result.orphan = note_orphans(record, snapshot);
  drop_needless_sets(record, snapshot);

  record.taken_over = record.taken_over || sightings.foreign_user ||
                      std::any_of(snapshot.users.begin(), snapshot.users.end(),
                                  [](const auto* pod) { return is_foreign_user(*pod); });
  if (record.dangling_since == sightings.void_clock) record.dangling_since.reset();
  if (!record.wanted) result.import_sign = import_sign(snapshot, all_sets, result.stored.has_value());
  return result;
}

const StatefulSet* find_set(const Snapshot& snapshot, const RecordedSet& recorded) {
  for (const StatefulSet* set : snapshot.sets) {
    if (set->meta.uid == recorded.uid) return set;
  }
  return nullptr;
}

bool is_foreign_user(const kube::Pod& pod) {
  const kube::OwnerReference* controller = pod.meta.controller();
  return controller != nullptr && !controller->is(StatefulSet::kResource) &&
         !controller->is(kube::Job::kResource);
}

std::string marker_label_of(const kube::StorageClass& storage_class) {
  const auto annotated = setting(storage_class.meta, keys::kMarkerSelector);
  return std::string(
      trim(annotated ? *annotated : storage_class.parameters.find("sts-pvc-selector").value_or("")));
}

}  // namespace claimkeeper::claims

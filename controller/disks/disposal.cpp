#include "controller/disks/disposal.hpp"

#include "controller/claims/naming.hpp"
#include "controller/common/live_reads.hpp"
#include "controller/common/policy.hpp"

namespace claimkeeper::disks {
namespace {

using kube::Claim;

constexpr kube::Resource kDefinitions{"apiextensions.k8s.io/v1", "CustomResourceDefinition",
                                      "customresourcedefinitions", kube::Resource::Scope::Cluster};

// Removing the CRD deletes every disk, and nobody means the data by that.
bool went_with_definition(const Json& disk, const Json& definition) {
  if (definition.is_null() || !definition["metadata"]["deletionTimestamp"].is_null()) return true;
  // Forcing a CRD away leaves its deleted disks in etcd, where the next one finds them.
  const auto time_of = [](const Json& object, std::string_view field) {
    return parse_rfc3339(object["metadata"][field].text());
  };
  const auto defined = time_of(definition, "creationTimestamp");
  return time_of(disk, "creationTimestamp") < defined && time_of(disk, "deletionTimestamp") <= defined;
}

// The objects on which a keep saves the data, and how a message names each.
using Holders = std::vector<std::pair<std::string_view, const kube::ObjectMeta*>>;

std::optional<Finding> find_doubt(const Holders& holders) {
  for (const auto& [whose, meta] : holders) {
    if (const auto stray = find_stray_key(*meta)) {
      return Finding{"InvalidPolicy",
                     fmt::format("{} {}, so nothing is deleted yet.", whose, stray->description)};
    }
  }
  return std::nullopt;
}

Finding used_by(const kube::Pod& pod) {
  return {"InUse", fmt::format("The disk will be deleted once pod {} no longer uses it.", pod.meta.name)};
}

std::optional<Finding> find_cached_user(const Context& context, const Claim& claim) {
  const auto cached = context.cluster.pods_by_claim().find(claim.meta.ns, claim.meta.name);
  if (cached.empty()) return std::nullopt;
  return used_by(*cached.begin()->object);
}

Task<std::optional<Finding>> find_user(const Context& context, Claim claim) {
  // The cache is enough to keep it.
  std::optional<Finding> user = find_cached_user(context, claim);
  if (user) co_return user;
  kube::Client& client = context.client;
  const kube::ObjectHandler check_pod = [&](const kube::Value& value) {
    const auto pod = kube::Pod::decode(value);
    if (user || std::find(pod.claims.begin(), pod.claims.end(), claim.meta.name) == pod.claims.end()) return;
    user = used_by(pod);
  };
  const kube::ObjectHandler check_set = [&](const kube::Value& value) {
    const auto set = kube::StatefulSet::decode(value);
    if (claims::template_for(set, claim.meta.name) == nullptr || !claims::wants(set, claim)) return;
    user = {"InUse", fmt::format("The disk will be deleted once StatefulSet {} no longer wants its claim.",
                                 set.meta.name)};
  };
  co_await client.list_current(kube::Pod::kResource, claim.meta.ns, check_pod);
  if (!user) co_await client.list_current(kube::StatefulSet::kResource, claim.meta.ns, check_set);
  // If that list was slow, the cache is newer than the list of pods.
  if (!user) user = find_cached_user(context, claim);
  co_return user;
}

template <class T>
Task<> confirm_unchanged(kube::Client& client, const kube::ObjectMeta& seen, kube::Options options) {
  const std::optional<T> latest = co_await client.get<T>(seen.key(), options);
  if (!latest || latest->meta.version != seen.version) {
    throw informers::CacheBehind(fmt::format("{} {} has changed", T::kResource.kind, seen.name));
  }
}

Json finalizer_patch(const std::vector<std::string_view>& finalizers) {
  Json patch;
  patch.at("metadata").at("finalizers") = StringList(finalizers);
  return patch;
}

Task<> let_go(const Context& context, Disk disk, std::string note) {
  if (!context.dry_run()) co_await context.client.patch(Disk::kResource, disk.meta, removing_finalizer(disk));
  context.announce(Disk::kResource, disk.meta, "let a deleted disk go",
                   {Event::Type::Normal, "DiskDeleted", "Delete", std::move(note)});
}

}  // namespace

Json adding_finalizer(const Disk& disk) {
  std::vector<std::string_view> finalizers = disk.meta.finalizers.items();
  finalizers.push_back(kFinalizer);
  return finalizer_patch(finalizers);
}

Json removing_finalizer(const Disk& disk) {
  std::vector<std::string_view> finalizers = disk.meta.finalizers.items();
  std::erase(finalizers, kFinalizer);
  return finalizer_patch(finalizers);
}

Task<std::optional<Finding>> dispose(const Context& context, Key key) {
  kube::Client& client = context.client;
  const Json whole_disk = co_await client.get_whole(Disk::kResource, key);
  if (whole_disk.is_null()) co_return std::nullopt;
  const auto disk = kube::decode_json<Disk>(whole_disk);
  if (!disk.meta.deleting || !disk.meta.finalizers.contains(kFinalizer)) co_return std::nullopt;
  const std::optional<Claim> claim = co_await client.get<Claim>(key);
  if (!claim || !disk.owns(*claim)) {
    co_await let_go(context, disk, "It has no claim left.");
    co_return std::nullopt;
  }
  Holders holders{{"The disk", &disk.meta}, {"Its claim", &claim->meta}};
  std::optional<kube::Volume> volume;
  if (!claim->volume.empty()) volume = co_await client.get<kube::Volume>(cluster_key(claim->volume));
  if (volume) holders.emplace_back("Its volume", &volume->meta);
  if (std::any_of(holders.begin(), holders.end(), [](const auto& each) { return is_kept(*each.second); })) {
    co_await let_go(context, disk, fmt::format("Its claim stays, because of {}.", keys::kKeep));
    co_return std::nullopt;
  }
  const Json definition =
      co_await client.get_whole(kDefinitions, cluster_key(Symbol("persistentdisks.claimkeeper.io")));
  if (went_with_definition(whole_disk, definition)) {
    co_await let_go(context, disk,
                    "Its claim stays, because it was the PersistentDisk API that was removed.");
    co_return std::nullopt;
  }
  if (claim->meta.deleting) co_return Finding{"Deleting", "Its claim is being deleted."};

  std::optional<Finding> obstacle = find_doubt(holders);
  if (!obstacle) obstacle = co_await find_user(context, *claim);
  if (obstacle) co_return obstacle;
  const kube::Options options = after_live_reads(context.loop);
  // The delete's preconditions cover the claim, but not a keep put on the disk or the volume meanwhile.
  if (volume) co_await confirm_unchanged<kube::Volume>(client, volume->meta, options);
  co_await confirm_unchanged<Disk>(client, disk.meta, options);
  if (!context.dry_run()) co_await client.remove(Claim::kResource, claim->meta, options);
  context.announce(Claim::kResource, claim->meta, "deleted a disk's claim",
                   {Event::Type::Normal, "ClaimDeleted", "Delete", "Its PersistentDisk was deleted."});
  co_return std::nullopt;
}

}  // namespace claimkeeper::disks

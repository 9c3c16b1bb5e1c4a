// Field numbers and JSON names, checked against what the real server sends.
#include "kube/codec/codec.hpp"
#include "kube/objects/cluster.hpp"
#include "kube/objects/workloads.hpp"
#include "test/e2e/harness/claims.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {
namespace {

using Names = std::vector<Symbol>;

// The object as a GET gives it, then as a list does.
template <class T>
std::vector<T> read_as(const std::string& media_type, const kube::Codec& codec, const std::string& collection,
                       const std::string& name) {
  const auto body_of = [&](const std::string& path) {
    const HttpReply reply = admin().fetch(path, media_type);
    REQUIRE(reply.status == 200);
    REQUIRE(reply.content_type == media_type);
    return reply.body;
  };
  std::vector<T> objects;
  const kube::ObjectHandler keep = [&objects](const kube::Value& value) {
    objects.push_back(T::decode(value));
  };
  codec.read_object(body_of(collection + "/" + name), keep);
  kube::ListMeta list;
  const auto reader = codec.list_reader(T::kResource.kind, list, keep);
  reader->feed(body_of(collection + "?fieldSelector=metadata.name%3D" + name));
  reader->finish();
  REQUIRE(objects.size() == 2);
  return objects;
}

template <class T>
Kind kind_of() {
  return {T::kResource.api_version.data(), T::kResource.plural.data(),
          T::kResource.scope == kube::Resource::Scope::Namespaced};
}

template <class T>
T decoded(const Namespace& ns, const std::string& name) {
  INFO(T::kResource.kind);
  const std::string collection = ns.path(kind_of<T>());
  std::vector<T> protobuf;
  std::vector<T> json;
  eventually(name + " to stop changing", [&] {
    protobuf = read_as<T>("application/vnd.kubernetes.protobuf", kube::protobuf_codec(), collection, name);
    json = read_as<T>("application/json", kube::json_codec(), collection, name);
    return protobuf.front().meta.version == json.back().meta.version;
  });
  CHECK(protobuf == json);
  CHECK(protobuf.front() == protobuf.back());
  CHECK(json.front().meta.name.str() == name);
  CHECK(json.front().meta.uid.str() == ns.uid(kind_of<T>(), name));
  return json.front();
}

template <class T>
Json create(const Namespace& ns, const std::string& name, const std::string& rest) {
  return ns.create(kind_of<T>(), merged(Json::object({{"metadata", metadata(name)}}), Json::parse(rest)));
}

WallTime at(const char* text) {
  return parse_rfc3339(text).value();
}

void check_claim_and_metadata(const Namespace& ns, const std::string& storage_class) {
  const Json owner =
      ns.create({"v1", "configmaps"}, Json::object({{"metadata", metadata("owner")}}))["metadata"];
  const Json created = ns.create_claim({.name = "data",
                                        .storage_class = storage_class,
                                        .labels = {{"app", "db"}, {"empty", ""}},
                                        .annotations = {{kKeep, "Å \"\n"}, {"unread", "dropped"}},
                                        .extra = R"({
      "metadata": {"finalizers": ["example.com/hold"], "ownerReferences": [
          {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "controller": true, "uid": )" +
                                                 owner["uid"].dump() + R"(}]},
      "spec": {"dataSource": {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "monday"}}})"});
  const std::string volume = ns.volume_of("data");
  CHECK_FALSE(decoded<kube::Claim>(ns, "data").meta.deleting);
  ns.remove(kClaims, "data");

  const auto claim = decoded<kube::Claim>(ns, "data");
  CHECK(claim.meta.ns.str() == ns.name());
  CHECK(claim.meta.created == at(created["metadata"]["creationTimestamp"].text().c_str()));
  CHECK(claim.meta.deleting);
  CHECK(claim.meta.labels == StringMap{{"app", "db"}, {"empty", ""}});
  CHECK(claim.meta.annotations.find(kKeep) == "Å \"\n");
  CHECK_FALSE(claim.meta.annotations.contains("unread"));
  CHECK(claim.meta.finalizers.contains("example.com/hold"));
  CHECK(claim.meta.owners.at(0) == kube::OwnerReference{Symbol("v1"), Symbol("ConfigMap"), Symbol("owner"),
                                                        kube::Uid(owner["uid"].text()), true});
  CHECK(claim.storage_class.str() == storage_class);
  CHECK(claim.volume.str() == volume);
  CHECK(claim.data_source ==
        kube::DataSource{Symbol("snapshot.storage.k8s.io"), Symbol("VolumeSnapshot"), Symbol("monday")});
  CHECK(claim.requested == 1 << 30);
  CHECK(claim.capacity == 1 << 30);
  CHECK(claim.phase == kube::ClaimPhase::Bound);
  CHECK(decoded<kube::Volume>(ns, volume).claim ==
        kube::ClaimReference{claim.meta.ns, claim.meta.name, claim.meta.uid});
}

void check_class(const Namespace& ns) {
  create<kube::StorageClass>(ns, ns.name(),
                             R"({"provisioner": "decoding.test/disk", "parameters": {"type": "gp2"},
      "reclaimPolicy": "Retain", "allowVolumeExpansion": true, "volumeBindingMode": "WaitForFirstConsumer"})");
  const auto storage_class = decoded<kube::StorageClass>(ns, ns.name());
  CHECK(storage_class == kube::StorageClass{.meta = storage_class.meta,
                                            .provisioner = Symbol("decoding.test/disk"),
                                            .parameters = StringMap{{"type", "gp2"}},
                                            .reclaim_policy = kube::ReclaimPolicy::Retain,
                                            .allows_expansion = true,
                                            .waits_for_first_pod = true});
}

void check_volume_and_attachment(const Namespace& ns) {
  create<kube::Volume>(ns, ns.name(), R"({"spec": {
      "capacity": {"storage": "1500M"}, "accessModes": ["ReadWriteMany", "ReadOnlyMany"],
      "nfs": {"server": "nfs.test", "path": "/exports/a"}, "storageClassName": "decoding",
      "persistentVolumeReclaimPolicy": "Recycle",
      "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [
          {"key": "kubernetes.io/hostname", "operator": "In", "values": ["node-2"]}]}]}}}})");
  ns.await_phase(kVolumes, ns.name(), "Available");
  const auto volume = decoded<kube::Volume>(ns, ns.name());
  CHECK(volume == kube::Volume{.meta = volume.meta,
                               .storage_class = Symbol("decoding"),
                               .access_modes = StringList{"ReadWriteMany", "ReadOnlyMany"},
                               .volume_mode = Symbol("Filesystem"),
                               .nfs_server = Symbol("nfs.test"),
                               .nfs_path = Symbol("/exports/a"),
                               .host = Symbol("node-2"),
                               .capacity = 1'500'000'000,
                               .phase_since = volume.phase_since,
                               .reclaim_policy = kube::ReclaimPolicy::Recycle,
                               .phase = kube::VolumePhase::Available});
  CHECK(volume.phase_since >= volume.meta.created - 1s);

  create<kube::VolumeAttachment>(ns, ns.name(),
                                 R"({"spec": {"attacher": "decoding.test", "nodeName": "node-2",
                                                            "source": {"persistentVolumeName": "share"}}})");
  ns.patch(kind_of<kube::VolumeAttachment>(), ns.name() + "/status",
           R"({"status": {"attached": true, "attachError": {"message": "busy"}}})");
  const auto attachment = decoded<kube::VolumeAttachment>(ns, ns.name());
  CHECK(attachment == kube::VolumeAttachment{attachment.meta, Symbol("share"), Symbol("node-2"), true, true});
}

void check_pod(const Namespace& ns) {
  Json pod =
      manifest(PodSpec{.name = "web", .claims = {"data"}, .annotations = {{"stand-in.test/ignore", "true"}}});
  Json& spec = pod.at("spec");
  spec.at("nodeName") = "node-3";
  spec.at("restartPolicy") = "Never";
  spec.at("initContainers") = Json::parse(R"([{"name": "init", "image": "busybox"}])");
  Json ephemeral = Json::object({{"name", "tmp"}});
  ephemeral.at("ephemeral").at("volumeClaimTemplate").at("spec") = manifest(ClaimSpec{})["spec"];
  spec.at("volumes").push_back(ephemeral);
  ns.create(kPods, pod);

  ns.patch(kPods, "web/status", R"({"status": {"phase": "Failed", "reason": "Evicted", "hostIP": "10.0.0.3",
      "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "2024-01-01T00:00:01Z"}]}})");
  const auto evicted = decoded<kube::Pod>(ns, "web");
  CHECK(evicted == kube::Pod{.meta = evicted.meta,
                             .claims = {Symbol("data"), Symbol("web-tmp")},
                             .node = Symbol("node-3"),
                             .host_ip = Symbol("10.0.0.3"),
                             .finished = at("2024-01-01T00:00:01Z"),
                             .phase = kube::PodPhase::Failed,
                             .evicted = true});
  ns.patch(kPods, "web/status", R"({"status": {"initContainerStatuses": [
      {"name": "init", "state": {"terminated": {"exitCode": 0, "finishedAt": "2024-01-01T00:00:02Z"}}}]}})");
  CHECK(decoded<kube::Pod>(ns, "web").finished == at("2024-01-01T00:00:02Z"));
  ns.patch(kPods, "web/status", R"({"status": {"containerStatuses": [
      {"name": "main", "state": {"terminated": {"exitCode": 1, "finishedAt": "2024-01-01T00:00:03Z"}}}]}})");
  CHECK(decoded<kube::Pod>(ns, "web").finished == at("2024-01-01T00:00:03Z"));
}

void check_set(const Namespace& ns) {
  const Json claim = manifest(
      ClaimSpec{.name = "wal",
                .extra = R"({"spec": {"dataSource": {"kind": "PersistentVolumeClaim", "name": "golden"}}})"});
  create_workload(ns, kSets, "db", "shared",
                  R"({"spec": {"replicas": 0, "ordinals": {"start": 300},
      "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}, "volumeClaimTemplates": [)" +
                      claim.dump() + "]}}");
  const auto set = decoded<kube::StatefulSet>(ns, "db");
  const kube::DataSource golden{.kind = Symbol("PersistentVolumeClaim"), .name = Symbol("golden")};
  CHECK(set == kube::StatefulSet{.meta = set.meta,
                                 .match_labels = StringMap{{"app", "db"}},
                                 .claim_templates = {{Symbol("wal"), golden}},
                                 .claims = {Symbol("shared")},
                                 .replicas = 0,
                                 .first_ordinal = 300,
                                 .deletes_scaled_claims = true});
}

void check_other_workloads(const Namespace& ns, const std::string& storage_class) {
  create_workload(ns, kDeployments, "web", "a", R"({"spec": {"replicas": 0}})");
  CHECK(decoded<kube::Deployment>(ns, "web").claims == Names{Symbol("a")});
  create_workload(ns, kDaemonSets, "agent", "b",
                  R"({"spec": {"template": {"spec": {"nodeSelector": {"no": "node"}}}}})");
  CHECK(decoded<kube::DaemonSet>(ns, "agent").claims == Names{Symbol("b")});
  create_workload(ns, kCronJobs, "yearly", "c");
  CHECK(decoded<kube::CronJob>(ns, "yearly").claims == Names{Symbol("c")});

  create_workload(
      ns, kJobs, "once", "d",
      R"({"spec": {"template": {"metadata": {"annotations": {"stand-in.test/outcome": "Succeeded"}}}}})");
  CHECK_FALSE(decoded<kube::Job>(ns, "once").finished);
  ns.create_claim({"d", storage_class});
  eventually("the Job to finish",
             [&] { return !ns.get(kJobs, "once")["status"]["completionTime"].is_null(); });
  const auto job = decoded<kube::Job>(ns, "once");
  CHECK(job.claims == Names{Symbol("d")});
  CHECK(job.finished);
}

void check_cluster_kinds(const Namespace& ns) {
  CHECK(decoded<kube::Namespace>(ns, ns.name()).meta.labels.find("kubernetes.io/metadata.name") == ns.name());
  CHECK(decoded<kube::Node>(ns, "node-1").host_name.str() ==
        ns.get(kind_of<kube::Node>(), "node-1")["metadata"]["labels"]["kubernetes.io/hostname"].text());

  create<kube::Lease>(ns, "lock", R"({"metadata": {"annotations": {"any": "kept"}}, "spec": {
      "holderIdentity": "a", "leaseDurationSeconds": 15, "leaseTransitions": 7,
      "acquireTime": "2024-01-01T00:00:00.000001Z", "renewTime": "2024-01-01T00:00:09.999999Z"}})");
  const auto lease = decoded<kube::Lease>(ns, "lock");
  CHECK(lease.meta.annotations == StringMap{{"any", "kept"}});
  CHECK(lease.spec == kube::Lease::Spec{Symbol("a"), 15s, at("2024-01-01T00:00:00Z") + 1us,
                                        at("2024-01-01T00:00:10Z") - 1us, 7});
}

}  // namespace

TEST_CASE("real objects of every built-in kind decode alike from protobuf and from JSON") {
  Scenario s;
  const std::string storage_class = s.create_class();
  check_claim_and_metadata(s, storage_class);
  check_class(s);
  check_volume_and_attachment(s);
  check_pod(s);
  check_set(s);
  check_other_workloads(s, storage_class);
  check_cluster_kinds(s);
}

}  // namespace claimkeeper::e2e

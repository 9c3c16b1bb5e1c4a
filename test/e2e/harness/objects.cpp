#include "test/e2e/harness/objects.hpp"

namespace claimkeeper::e2e {

Json to_json(const Keys& keys) {
  Json object = Json::object();
  for (const auto& [key, value] : keys) object.at(key) = value;
  return object;
}

Json metadata(const std::string& name, const Keys& labels, const Keys& annotations) {
  return Json::object({{"name", name}, {"labels", to_json(labels)}, {"annotations", to_json(annotations)}});
}

Json merged(Json object, const Json& merge_patch) {
  if (merge_patch.type() != Json::Type::Object) return merge_patch;
  for (const auto& [key, value] : merge_patch.members()) {
    if (value.is_null()) {
      object.erase(key);
    } else {
      object.at(key) = merged(object[key], value);
    }
  }
  return object;
}

Json manifest(const ClaimSpec& claim) {
  Json spec =
      Json::parse(R"({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})");
  spec.at("storageClassName") = claim.storage_class;
  return merged(
      Json::object({{"metadata", metadata(claim.name, claim.labels, claim.annotations)}, {"spec", spec}}),
      Json::parse(claim.extra));
}

Json manifest(const PodSpec& pod) {
  Json spec = Json::parse(R"({"containers": [{"name": "main", "image": "busybox"}]})");
  for (const std::string& claim : pod.claims) {
    spec.at("volumes").push_back(
        Json::object({{"name", claim}, {"persistentVolumeClaim", Json::object({{"claimName", claim}})}}));
  }
  return merged(Json::object({{"metadata", metadata(pod.name, pod.labels, pod.annotations)}, {"spec", spec}}),
                Json::parse(pod.extra));
}

Json manifest(const SetSpec& set) {
  const Keys selector{{"app", set.name}};
  Json spec = Json::object({
      {"replicas", set.replicas},
      {"serviceName", set.name},
      {"selector", Json::object({{"matchLabels", to_json(selector)}})},
      {"template", manifest(PodSpec{.labels = selector, .annotations = set.pod_annotations})},
  });
  for (const std::string& name : set.templates) {
    spec.at("volumeClaimTemplates")
        .push_back(manifest(ClaimSpec{name, set.storage_class, {}, set.claim_annotations}));
  }
  return merged(Json::object({{"metadata", metadata(set.name, set.labels, set.annotations)}, {"spec", spec}}),
                Json::parse(set.extra));
}

}  // namespace claimkeeper::e2e

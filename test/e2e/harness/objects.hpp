#pragma once

#include <string>
#include <vector>

#include "kube/base/json.hpp"

// Manifests in a line each. Whatever a builder lacks goes in its `extra`, a merge patch as JSON text.
namespace claimkeeper::e2e {

struct Kind {
  const char* api_version;
  const char* plural;
  bool namespaced = true;
};

inline constexpr Kind kClaims{"v1", "persistentvolumeclaims"};
inline constexpr Kind kPods{"v1", "pods"};
inline constexpr Kind kSets{"apps/v1", "statefulsets"};
inline constexpr Kind kEvents{"events.k8s.io/v1", "events"};
inline constexpr Kind kNamespaces{"v1", "namespaces", false};
inline constexpr Kind kVolumes{"v1", "persistentvolumes", false};
inline constexpr Kind kClasses{"storage.k8s.io/v1", "storageclasses", false};

using Keys = std::vector<std::pair<std::string, std::string>>;
inline const Keys kOptIn{{"openebs.io/delete-dangling-pvc", "true"}};

// Its selector is app=NAME, and each of its claims asks for 1Gi.
struct SetSpec {
  std::string name;
  std::string storage_class;
  int replicas = 1;
  Keys labels;
  Keys annotations;
  std::vector<std::string> templates = {"data"};
  Keys claim_annotations;
  Keys pod_annotations;
  std::string extra = "{}";
};

struct ClaimSpec {
  std::string name;
  std::string storage_class;
  Keys labels;
  Keys annotations;
  std::string extra = "{}";
};

struct PodSpec {
  std::string name;
  std::vector<std::string> claims;
  Keys labels;
  Keys annotations;
  std::string extra = "{}";
};

Json manifest(const SetSpec& set);
Json manifest(const ClaimSpec& claim);
Json manifest(const PodSpec& pod);

Json to_json(const Keys& keys);
Json metadata(const std::string& name, const Keys& labels = {}, const Keys& annotations = {});
Json merged(Json object, const Json& merge_patch);

}  // namespace claimkeeper::e2e

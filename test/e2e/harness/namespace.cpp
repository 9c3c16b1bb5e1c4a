#include "test/e2e/harness/namespace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "kube/base/files.hpp"
#include "test/e2e/harness/wait.hpp"

namespace claimkeeper::e2e {
namespace {

std::string metadata_patch(const char* field, const std::string& key, const Json& value) {
  return Json::object({{"metadata", Json::object({{field, Json::object({{key, value}})}})}}).dump();
}

}  // namespace

Namespace::Namespace() {
  name_ = create(kNamespaces, Json::parse(R"({"metadata": {"generateName": "e2e-"}})"))["metadata"]["name"]
              .text();
  // Pods are refused until then.
  eventually("the default service account", [this] { return exists({"v1", "serviceaccounts"}, "default"); });
}

std::string Namespace::path(const Kind& kind, const std::string& name) const {
  return fmt::format("/{}/{}{}/{}{}", std::string_view(kind.api_version) == "v1" ? "api" : "apis",
                     kind.api_version, kind.namespaced ? "/namespaces/" + name_ : "", kind.plural,
                     name.empty() ? "" : "/" + name);
}

Json Namespace::get(const Kind& kind, const std::string& name) const {
  return admin().get(path(kind, name));
}

std::string Namespace::uid(const Kind& kind, const std::string& name) const {
  const Json object = get(kind, name);
  if (object.is_null()) throw std::runtime_error(path(kind, name) + " does not exist");
  return object["metadata"]["uid"].text();
}

std::vector<Json> Namespace::list(const Kind& kind) const {
  return admin().get(path(kind))["items"].items();
}

Strings Namespace::names(const Kind& kind) const {
  Strings names;
  for (const Json& object : list(kind)) names.push_back(object["metadata"]["name"].text());
  std::sort(names.begin(), names.end());
  return names;
}

Json Namespace::create(const Kind& kind, const Json& object) const {
  return admin().create(path(kind), object);
}

void Namespace::run_sets(const std::vector<SetSpec>& sets) const {
  for (const SetSpec& set : sets) create_set(set);
  for (const SetSpec& set : sets) await_rollout(set.name);
}

Json Namespace::patch(const Kind& kind, const std::string& name, const std::string& merge_patch) const {
  return admin().patch(path(kind, name), Json::parse(merge_patch));
}

void Namespace::annotate(const Kind& kind, const std::string& name, const std::string& key,
                         const Json& value) const {
  patch(kind, name, metadata_patch("annotations", key, value));
}

void Namespace::label(const Kind& kind, const std::string& name, const std::string& key,
                      const Json& value) const {
  patch(kind, name, metadata_patch("labels", key, value));
}

void Namespace::scale(const std::string& set, int replicas) const {
  patch(kSets, set, fmt::format(R"({{"spec": {{"replicas": {}}}}})", replicas));
}

void Namespace::remove(const Kind& kind, const std::string& name, Cascade cascade) const {
  admin().remove(path(kind, name), cascade);
}

void Namespace::await_rollout(const std::string& set) const {
  eventually("the rollout of " + set, [&] {
    const Json object = get(kSets, set);
    const Json& status = object["status"];
    const auto complete = [&](const char* count) {
      return status[count].integer() == object["spec"]["replicas"].integer();
    };
    return !object.is_null() && status["observedGeneration"] == object["metadata"]["generation"] &&
           complete("replicas") && complete("readyReplicas") && complete("updatedReplicas");
  });
}

void Namespace::await_phase(const Kind& kind, const std::string& name, const std::string& phase) const {
  eventually_equals(
      "the phase of " + path(kind, name), [&] { return get(kind, name)["status"]["phase"].text(); }, phase);
}

void Namespace::await_gone(const Kind& kind, const Strings& names) const {
  for (const std::string& name : names) {
    eventually(path(kind, name) + " to go", [&] { return !exists(kind, name); });
  }
}

std::string Namespace::volume_of(const std::string& claim) const {
  await_phase(kClaims, claim, "Bound");
  return get(kClaims, claim)["spec"]["volumeName"].text();
}

void Namespace::await_volume_gone(const std::string& volume) const {
  await_gone(kVolumes, {volume});
  eventually("the data of " + volume + " to go", [&] { return !file_exists(volume_folder(volume)); });
}

std::vector<Json> Namespace::events(const std::string& object) const {
  std::multimap<std::string, Json> by_time;
  for (const Json& event : list(kEvents)) {
    if (event["reportingController"].text().starts_with("claimkeeper.io/") &&
        event["regarding"]["name"].text() == object) {
      by_time.emplace(event["eventTime"].text(), event);
    }
  }
  std::vector<Json> events;
  events.reserve(by_time.size());
  for (const auto& [time, event] : by_time) events.push_back(event);
  return events;
}

Strings Namespace::event_reasons(const std::string& object) const {
  Strings reasons;
  for (const Json& event : events(object)) reasons.push_back(event["reason"].text());
  return reasons;
}

Json Namespace::await_event(const std::string& object, const std::string& reason) const {
  Json found;
  eventually(fmt::format("the Event {} on {}", reason, object), [&] {
    for (const Json& event : events(object)) {
      if (found.is_null() && event["reason"].text() == reason) found = event;
    }
    return !found.is_null();
  });
  return found;
}

}  // namespace claimkeeper::e2e

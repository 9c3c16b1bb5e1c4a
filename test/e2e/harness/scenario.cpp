#include "test/e2e/harness/scenario.hpp"

#include <fmt/core.h>

namespace claimkeeper::e2e {
namespace {

std::string user_name(const std::string& ns) {
  return fmt::format("system:serviceaccount:{0}:{0}", ns);
}

Json entry_for(const Json& plan, const std::string& ns, const std::string& claim) {
  for (const Json& entry : plan["claims"].items()) {
    if (entry["namespace"].text() == ns && entry["name"].text() == claim) return entry;
  }
  return {};
}

}  // namespace

Scenario::Scenario(Install install) : install_(std::move(install)) {
  grant_chart_roles();
  write_kubeconfig();
}

void Scenario::grant_chart_roles() const {
  Strings values{"fullnameOverride=" + name(), "leaderElection.id=claimkeeper"};
  if (!install_.cluster_wide) values.push_back(fmt::format("namespaces={{{}}}", name()));
  Strings arguments{"template", "claimkeeper", source_path("helm/claimkeeper"), "--namespace=" + name(),
                    "--show-only=templates/rbac.yaml"};
  for (const std::string& value : concat(values, install_.values)) arguments.push_back("--set=" + value);
  kubectl({"create", "--validate=false", "--filename=-"}, helm(arguments));

  // The authorizer learns of roles through a watch. Every controller may list pods.
  Json review;
  review.at("spec").at("user") = user_name(name());
  review.at("spec").at("resourceAttributes") =
      to_json({{"namespace", name()}, {"verb", "list"}, {"resource", "pods"}});
  eventually("the roles to take effect", [&] {
    return create({"authorization.k8s.io/v1", "subjectaccessreviews", false}, review)["status"]["allowed"]
        .boolean();
  });
}

void Scenario::write_kubeconfig() {
  const Json token = admin().create(path({"v1", "serviceaccounts"}, name() + "/token"), Json::object());
  kubeconfig_ = write_scratch_file(
      name() + ".kubeconfig",
      fmt::format(R"(
current-context: e2e
contexts: [{{name: e2e, context: {{cluster: e2e, user: e2e, namespace: {}}}}}]
clusters: [{{name: e2e, cluster: {{server: "{}", certificate-authority: "{}"}}}}]
users: [{{name: e2e, user: {{token: {}}}}}]
)",
                  name(), cluster_info("server"), cluster_info("ca"), token["status"]["token"].text()));
}

std::string Scenario::create_class(const Keys& annotations, const std::string& extra) {
  const Json storage_class =
      Json::object({{"metadata", metadata(fmt::format("{}-{}", name(), ++classes_), {}, annotations)},
                    {"provisioner", provisioner()}});
  return create(kClasses, merged(storage_class, Json::parse(extra)))["metadata"]["name"].text();
}

Strings Scenario::environment() const {
  return {"KUBECONFIG=" + kubeconfig_, "PROVISIONERS=" + provisioner(),
          "NAMESPACES=" + (install_.cluster_wide ? "" : name())};
}

Controller Scenario::start(const Strings& flags, Await await) const {
  return {flags, environment(), await};
}

Outcome Scenario::claimkeeper(const Strings& arguments) const {
  return run_claimkeeper(arguments, environment());
}

Outcome Scenario::claimkeeper_as_admin(const Strings& arguments) const {
  return run_claimkeeper(arguments, concat(environment(), {"KUBECONFIG=" + cluster_info("kubeconfig")}));
}

std::string Scenario::result_of(const Strings& arguments) const {
  const Outcome outcome = claimkeeper(arguments);
  if (outcome.status != 0) {
    throw std::runtime_error(fmt::format("{} failed: {}", arguments.front(), outcome.err));
  }
  return outcome.out;
}

std::string Scenario::sweep(const Strings& flags) const {
  return result_of(concat({"sweep"}, flags));
}

Json Scenario::plan(const Strings& flags) const {
  return Json::parse(result_of(concat({"plan", "-o", "json"}, flags)));
}

Json Scenario::planned(const std::string& claim, const Strings& flags) const {
  return entry_for(plan(flags), name(), claim);
}

void Scenario::await_reasons(const Keys& reason_by_claim, const Strings& flags) const {
  const auto differences = [&] {
    const Json current = plan(flags);
    std::string lines;
    for (const auto& [claim, reason] : reason_by_claim) {
      const Json entry = entry_for(current, name(), claim);
      if (entry["reason"].text() == reason) continue;
      lines +=
          fmt::format("{} is not {}: {}\n", claim, reason, entry.is_null() ? "it is gone" : entry.dump());
    }
    return lines.empty() ? "as expected" : lines;
  };
  eventually_equals("the plan", differences, "as expected");
}

std::vector<AuditedRequest> Scenario::requests() const {
  return requests_by(user_name(name()));
}

Strings Scenario::writes() const {
  Strings writes;
  for (const auto& [verb, resource, object, status] : requests()) {
    if (verb == "get" || verb == "list" || verb == "watch" || resource == "leases") continue;
    writes.push_back(fmt::format("{} {} {}", verb, resource, object));
  }
  return writes;
}

void Scenario::run_canary() {
  const std::string set = fmt::format("canary-{}", ++canaries_);
  const std::string claim = fmt::format("data-{}-0", set);
  const Keys policy{{"claimkeeper.io/when-deleted", "delete"},
                    {"claimkeeper.io/grace-period", "0"},
                    {"claimkeeper.io/undo-window", "0"}};
  run_set({.name = set, .storage_class = create_class(policy)});
  eventually("the record on " + claim, [&] {
    return !get(kClaims, claim)["metadata"]["annotations"]["claimkeeper.io/record"].is_null();
  });
  remove(kSets, set);
  await_gone(kClaims, {claim});
}

}  // namespace claimkeeper::e2e

#include "test/e2e/harness/claims.hpp"

#include <fmt/core.h>

#include <set>

#include "kube/base/text.hpp"

namespace claimkeeper::e2e {
namespace {

std::string listed(const std::set<std::string>& names) {
  return "[" + join({names.begin(), names.end()}, ", ") + "]";
}

std::set<std::string> claims_sent_a_delete(const Scenario& scenario) {
  const std::string prefix = "delete persistentvolumeclaims ";
  std::set<std::string> claims;
  for (const std::string& write : writes_in_situation(scenario)) {
    if (write.starts_with(prefix)) claims.insert(write.substr(prefix.size()));
  }
  return claims;
}

}  // namespace

void leave_claims_behind(const Namespace& ns, const std::vector<SetSpec>& sets) {
  ns.run_sets(sets);
  for (const SetSpec& set : sets) ns.scale(set.name, 1);
  for (const SetSpec& set : sets) ns.await_rollout(set.name);
}

Json create_workload(const Namespace& ns, const Kind& kind, const std::string& name, const std::string& claim,
                     const std::string& extra) {
  const Keys labels{{"app", name}};
  Json spec = Json::object({{"template", manifest(PodSpec{.claims = {claim}, .labels = labels})}});
  if (std::string_view(kind.api_version) == kJobs.api_version) {
    spec.at("template").at("spec").at("restartPolicy") = "Never";
  } else {
    spec.at("selector").at("matchLabels") = to_json(labels);
  }
  if (std::string_view(kind.plural) == kCronJobs.plural) {
    spec = Json::object(
        {{"schedule", "@yearly"}, {"suspend", true}, {"jobTemplate", Json::object({{"spec", spec}})}});
  }
  return ns.create(kind,
                   merged(Json::object({{"metadata", metadata(name)}, {"spec", spec}}), Json::parse(extra)));
}

Json await_record(const Namespace& ns, const std::string& claim) {
  std::string text;
  eventually("the record on " + claim, [&] {
    text = ns.get(kClaims, claim)["metadata"]["annotations"][kRecord].text();
    return !text.empty();
  });
  return Json::parse(text);
}

void age_grace_clock(const Namespace& ns, const std::string& claim, Duration age) {
  Json record = await_record(ns, claim);
  const std::optional<WallTime> since = parse_rfc3339(record["danglingSince"].text());
  if (!since) throw std::runtime_error("no grace clock runs for " + claim);
  record.at("danglingSince") = format_rfc3339_micro(*since - age);
  ns.annotate(kClaims, claim, kRecord, record.dump());
}

Strings writes_in_situation(const Scenario& scenario) {
  Strings writes = scenario.writes();
  std::erase_if(writes, [](const std::string& write) { return write.find("-canary-") != std::string::npos; });
  return writes;
}

Strings writes_to(const Scenario& scenario, const std::string& object) {
  Strings writes = scenario.writes();
  std::erase_if(writes, [&](const std::string& write) { return !write.ends_with(" " + object); });
  return writes;
}

void expect_deleted(const Scenario& scenario, const Keys& reason_by_claim) {
  std::set<std::string> expected;
  for (const auto& [claim, reason] : reason_by_claim) {
    expected.insert(claim);
    scenario.await_gone(kClaims, {claim});
    const std::string note = scenario.await_event(claim, "ClaimDeleted")["note"].text();
    if (!note.starts_with("Deleted (" + reason + ",")) {
      throw std::runtime_error(fmt::format("{} should have gone as {}, but: {}", claim, reason, note));
    }
  }
  const std::set<std::string> sent = claims_sent_a_delete(scenario);
  if (sent != expected) {
    throw std::runtime_error(
        fmt::format("deletes were sent for {}, not for {}", listed(sent), listed(expected)));
  }
}

void expect_deleted_after_canary(Scenario& scenario, const Keys& reason_by_claim) {
  for (const auto& [claim, reason] : reason_by_claim) scenario.await_gone(kClaims, {claim});
  scenario.run_canary();
  expect_deleted(scenario, reason_by_claim);
}

}  // namespace claimkeeper::e2e

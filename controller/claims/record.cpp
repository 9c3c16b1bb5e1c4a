#include "controller/claims/record.hpp"

#include "kube/base/json.hpp"

namespace claimkeeper::claims {
namespace {

RecordedSet parse_set(const Json& json) {
  if (json.is_null()) throw DecodeError("a set is null");
  return {Symbol(json["name"].text()), kube::Uid(json["uid"].text()), json["labels"].string_map(),
          json["annotations"].string_map(), json["orphaned"].boolean()};
}

Json to_json(const RecordedSet& set) {
  Json json = Json::object({{"name", set.name}, {"uid", set.uid}});
  if (!set.labels.empty()) json.at("labels") = set.labels;
  if (!set.annotations.empty()) json.at("annotations") = set.annotations;
  if (set.orphaned) json.at("orphaned") = true;
  return json;
}

}  // namespace

std::optional<Record> Record::parse(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if (json["version"].integer() != kVersion) return std::nullopt;
    Record record{.claim = kube::Uid(json["claim"].text()),
                  .wanted = json["wanted"].boolean(),
                  .taken_over = json["takenOver"].boolean()};
    for (const Json& set : json["sets"].items()) record.sets.push_back(parse_set(set));
    if (record.claim.empty() || record.sets.empty()) return std::nullopt;
    if (const Json& since = json["danglingSince"]; !since.is_null()) {
      record.dangling_since = parse_rfc3339(since.text());
      if (!record.dangling_since) return std::nullopt;
    }
    return record;
  } catch (const DecodeError&) {
    return std::nullopt;
  }
}

std::string Record::serialize() const {
  Json json = Json::object({{"version", kVersion}, {"claim", claim}});
  for (const RecordedSet& set : sets) json.at("sets").push_back(to_json(set));
  if (wanted) json.at("wanted") = true;
  if (taken_over) json.at("takenOver") = true;
  if (dangling_since) json.at("danglingSince") = format_rfc3339_micro(*dangling_since);
  return json.dump();
}

}  // namespace claimkeeper::claims

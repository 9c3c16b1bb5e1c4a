#include <algorithm>

#include "controller/claims/record.hpp"
#include "controller/disks/disk.hpp"
#include "controller/volumes/note.hpp"
#include "kube/base/selector.hpp"
#include "kube/base/text.hpp"
#include "kube/codec/codec.hpp"
#include "test/fuzz/targets.hpp"
#include "test/unit/released_formats.hpp"

namespace claimkeeper::fuzz {
namespace {

// RapidJSON may read a fraction a last digit off, and no rule reads one.
bool has_fraction(const Json& json) {
  if (json.type() == Json::Type::Array) return std::ranges::any_of(json.items(), has_fraction);
  if (json.type() == Json::Type::Object) {
    return std::ranges::any_of(json.members(), has_fraction, &Json::Member::second);
  }
  return json.type() == Json::Type::Real;
}

bool json_document(std::string_view input) {
  Json json;
  try {
    json = Json::parse(input);
  } catch (const DecodeError&) {
    return false;
  }
  require(
      has_fraction(json) || (Json::parse(json.dump()) == json && Json::parse(json.dump_indented()) == json),
      "JSON survives being written");
  return true;
}

bool duration_or_time(std::string_view input) {
  const std::optional<Duration> duration = parse_duration(input);
  if (duration) {
    require(*duration >= 0s, "no duration is negative");
    require(parse_duration(format_duration(*duration)) ==
                std::chrono::floor<std::chrono::milliseconds>(*duration),
            "a duration survives being written, to the millisecond");
  }
  const std::optional<WallTime> time = parse_rfc3339(input);
  if (time) require(parse_rfc3339(format_rfc3339_micro(*time)) == time, "a time survives being written");
  return duration || time;
}

bool quantity(std::string_view input) {
  const std::optional<Bytes> bytes = parse_quantity(input);
  if (!bytes) return false;
  require(*bytes >= 0, "no size is negative");
  require(parse_quantity(format_quantity(*bytes)) == bytes, "a quantity survives being written");
  require(parse_quantity(format_size(*bytes)).has_value(), "a size for people is a quantity");
  return true;
}

bool selector(std::string_view input) {
  Selector parsed;
  try {
    parsed = Selector::parse(input);
  } catch (const std::invalid_argument& error) {
    require(printable(error.what()) == error.what(), "an error is printable");
    return false;
  }
  require(parsed.empty() == trim(input).empty(), "only a blank selector is empty");
  if (parsed.empty()) return true;
  const Selector narrowed = Selector::parse(std::string(input) + ",a");
  for (const StringMap& labels : {StringMap(), StringMap{{"a", "1"}}, StringMap{{"a", ""}, {"b", "x"}}}) {
    require(narrowed.matches(labels) == (parsed.matches(labels) && labels.contains("a")),
            "a comma means and");
  }
  return true;
}

bool record(std::string_view input) {
  const auto parsed = claims::Record::parse(input);
  if (!parsed) return false;
  require(!parsed->claim.empty() && !parsed->sets.empty(), "a record names a claim and a set");
  require(claims::Record::parse(parsed->serialize()) == parsed, "a record survives being written");
  return true;
}

bool note(std::string_view input) {
  const auto parsed = volumes::Note::parse(input);
  if (!parsed) return false;
  require(has_fraction(parsed->blueprint) || volumes::Note::parse(parsed->serialize()) == parsed,
          "a note survives being written");
  return true;
}

constexpr const char* kDisk = R"({"metadata":{"namespace":"db","name":"a","uid":"u","resourceVersion":"1",
  "generation":2},"spec":{"size":"3Gi","type":"fast","accessMode":"ReadWriteOnce"},
  "status":{"phase":"Created","claimName":"a","capacity":"3Gi","observedGeneration":2,
  "conditions":[{"type":"Ready","status":"True","reason":"Bound","lastTransitionTime":"2026-01-05T09:00:00Z"}],
  "mounts":[{"host":"n1","pod":"a-0","podUID":"p","condition":"Mounted","mountedDate":"2026-01-05T09:00:00Z"}]}})";

bool disk(std::string_view input) {
  Json json;
  Json status;
  try {
    json = Json::parse(input);
    status = kube::decode_json<disks::Disk>(json).status.to_json();
  } catch (const DecodeError&) {
    return false;
  }
  json.at("status") = status;
  require(kube::decode_json<disks::Disk>(json).status.to_json() == status, "a status survives being written");
  return true;
}

}  // namespace

std::vector<Target> text_targets() {
  return {
      {"json", json_document, {R"({"a":[1,-2,true,null,"\u00e9\n\ud83d\ude00"],"b":{}})", "[1.5e-3,1E+30]"}},
      {"times",
       duration_or_time,
       {"0", "1d2h3m4.5s6ms", "36500d", "2026-01-05T09:00:00Z", "0000-01-01T01:00:00.123456789+01:00",
        "9999-12-31T21:59:59-02:00"}},
      {"quantities", quantity, {"3Gi", "1.5G", "12e6", "100m", "+7.9Ei", "-1", "9223372036854775807"}},
      {"selectors", selector, {"a=1,b!=x", "example.com/a in (1, 2),!c", "b notin (x),a>0,a<9", "a==,b"}},
      {"records", record, {std::string(test::kLeastRecordV1), std::string(test::kFullRecordV1)}},
      {"disks", disk, {kDisk}},
      {"notes", note, {std::string(test::kNoteV1)}},
  };
}

}  // namespace claimkeeper::fuzz

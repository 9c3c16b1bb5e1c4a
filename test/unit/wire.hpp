#pragma once

#include <iterator>
#include <protozero/varint.hpp>
#include <string>
#include <vector>

#include "kube/codec/codec.hpp"

// Writes replies in both encodings, with the names and numbers of Kubernetes' own definitions, and reads
// them.
namespace claimkeeper::test::wire {

enum class Encoding { Protobuf, Json };

inline const kube::Codec& codec(Encoding encoding) {
  return encoding == Encoding::Json ? kube::json_codec() : kube::protobuf_codec();
}

inline std::string varint(std::uint64_t value) {
  std::string bytes;
  protozero::write_varint(std::back_inserter(bytes), value);
  return bytes;
}

inline std::string delimited(std::uint64_t number, const std::string& bytes) {
  return varint(number << 3U | 2U) + varint(bytes.size()) + bytes;
}

// One field. Without a name, its members are inlined in JSON.
struct Part {
  std::string name;
  Json json;
  std::string protobuf;
};
using Parts = std::vector<Part>;

inline Part text(const char* name, unsigned number, const std::string& value) {
  return {name, value, delimited(number, value)};
}

inline Part integer(const char* name, unsigned number, std::int64_t value) {
  return {name, value, varint(number << 3U) + varint(static_cast<std::uint64_t>(value))};
}

inline Part yes(const char* name, unsigned number) {
  return {name, true, integer(name, number, 1).protobuf};
}

inline Part instant(const char* name, unsigned number, Duration since_1970) {
  const std::string fields =
      integer("", 1, since_1970 / 1s).protobuf + integer("", 2, since_1970 % 1s / 1ns).protobuf;
  return {name, format_rfc3339_micro(WallTime(since_1970)), delimited(number, fields)};
}

inline Part joined(const Parts& parts) {
  Part whole{"", Json::object(), ""};
  for (const Part& part : parts) {
    whole.protobuf += part.protobuf;
    if (part.name.empty()) {
      for (const auto& [key, value] : part.json.members()) whole.json.at(key) = value;
    } else {
      whole.json.at(part.name) = part.json;
    }
  }
  return whole;
}

inline Part message(const char* name, unsigned number, const Parts& parts) {
  const Part whole = joined(parts);
  return {name, whole.json, delimited(number, whole.protobuf)};
}

inline Part repeated(const char* name, const Parts& elements) {
  Part list{name, Json::array(), ""};
  for (const Part& element : elements) {
    list.json.push_back(element.json);
    list.protobuf += element.protobuf;
  }
  return list;
}

inline Part entries(const char* name, unsigned number, const StringMap& map) {
  Part part{name, map, ""};
  for (const auto& [key, value] : map.entries()) {
    part.protobuf += delimited(number, delimited(1, std::string(key)) + delimited(2, std::string(value)));
  }
  return part;
}

inline Part storage(const char* name, unsigned number, const std::string& quantity) {
  return {name, Json::object({{"storage", quantity}}),
          delimited(number, delimited(1, "storage") + delimited(2, delimited(1, quantity)))};
}

inline Part metadata(const std::string& ns, const std::string& name, Parts more = {}) {
  more.insert(more.begin(), {text("name", 1, name), text("namespace", 3, ns), text("uid", 5, "uid-" + name),
                             text("resourceVersion", 6, "7")});
  return message("metadata", 1, more);
}

inline std::string object(Encoding encoding, const std::string& kind, const Parts& fields) {
  Part whole = joined(fields);
  whole.json.at("kind") = kind;
  if (encoding == Encoding::Json) return whole.json.dump();
  return std::string("k8s\0", 4) + delimited(1, delimited(1, "v1") + delimited(2, kind)) +
         delimited(2, whole.protobuf);
}

inline std::string list(Encoding encoding, std::string_view kind, const std::vector<Parts>& items) {
  Parts elements;
  for (const Parts& item : items) elements.push_back(message("", 2, item));
  return object(encoding, std::string(kind) + "List",
                {message("metadata", 1, {text("resourceVersion", 2, "42"), text("continue", 3, "next")}),
                 repeated("items", elements)});
}

inline std::string event(Encoding encoding, const std::string& type, const Parts& fields) {
  if (encoding == Encoding::Json) {
    return Json::object({{"type", type}, {"object", joined(fields).json}}).dump() + "\n";
  }
  const std::string frame = delimited(1, type) + delimited(2, delimited(1, object(encoding, "Any", fields)));
  std::string length;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) length += static_cast<char>(frame.size() >> shift);
  return length + frame;
}

// All that a reader made of a reply.
template <class T>
struct Reading {
  std::vector<T> objects;
  // A list's version and continue token, or each event's type.
  std::vector<std::string> notes;
  std::string error;

  bool operator==(const Reading&) const = default;
};

// Returns the error, if any.
inline std::string feed(kube::StreamReader& reader, std::string_view bytes, std::size_t piece) {
  try {
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      // A copy, so that a sanitizer sees a reader that holds on to it.
      const std::string part(bytes.substr(at, piece));
      reader.feed(part);
    }
    reader.finish();
    return "";
  } catch (const DecodeError& error) {
    return error.what();
  }
}

inline constexpr std::size_t kWhole = std::size_t{1} << 30U;

template <class T>
Reading<T> read_list(Encoding encoding, std::string_view bytes, std::size_t piece = kWhole) {
  Reading<T> reading;
  kube::ListMeta meta;
  const auto reader = codec(encoding).list_reader(
      T::kResource.kind, meta, [&](const kube::Value& item) { reading.objects.push_back(T::decode(item)); });
  reading.error = feed(*reader, bytes, piece);
  reading.notes = {meta.resource_version, meta.continue_token};
  return reading;
}

template <class T>
Reading<T> read_watch(Encoding encoding, std::string_view bytes, std::size_t piece = kWhole) {
  Reading<T> reading;
  const auto reader = codec(encoding).watch_reader([&](std::string_view type, const kube::Value& item) {
    reading.objects.push_back(T::decode(item));
    reading.notes.emplace_back(type);
  });
  reading.error = feed(*reader, bytes, piece);
  return reading;
}

template <class T>
T read_object(Encoding encoding, std::string_view bytes) {
  T result;
  codec(encoding).read_object(bytes, [&](const kube::Value& value) { result = T::decode(value); });
  return result;
}

}  // namespace claimkeeper::test::wire

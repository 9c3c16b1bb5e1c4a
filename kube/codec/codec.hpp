#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "kube/codec/value.hpp"

namespace claimkeeper::kube {

// The most that one object or watch event may take. etcd stores at most 1.5 MiB by default.
inline constexpr std::size_t kMaxFrameBytes = std::size_t{16} << 20U;

struct ListMeta {
  std::string resource_version;
  std::string continue_token;
};

using ObjectHandler = std::function<void(const Value& object)>;
using EventHandler = std::function<void(std::string_view type, const Value& object)>;

// Takes a reply in pieces of any size, and holds at most one frame of it.
class StreamReader {
 public:
  virtual ~StreamReader() = default;
  virtual void feed(std::string_view bytes) = 0;
  // Throws if the reply stopped short, so that a cut list is never taken for a whole one.
  virtual void finish() = 0;
};

// One wire format. Everything here throws DecodeError on bad input.
class Codec {
 public:
  virtual ~Codec() = default;

  virtual void read_object(std::string_view body, const ObjectHandler& handle) const = 0;
  // Accepts only a list of `kind`, and fills `meta` by the end.
  virtual std::unique_ptr<StreamReader> list_reader(std::string_view kind, ListMeta& meta,
                                                    ObjectHandler handle) const = 0;
  virtual std::unique_ptr<StreamReader> watch_reader(EventHandler handle) const = 0;
};

const Codec& protobuf_codec();
const Codec& json_codec();

// Lets a parsed document be decoded like a reply.
void visit_json(const Json& document, const ObjectHandler& handle);

template <class T>
T decode_json(const Json& document) {
  T object;
  visit_json(document, [&object](const Value& value) { object = T::decode(value); });
  return object;
}

inline void check_frame_size(std::uint64_t size) {
  if (size > kMaxFrameBytes) throw DecodeError("an object is larger than the limit of 16 MiB");
}

inline void check_list_kind(std::string_view actual, std::string_view item_kind) {
  if (actual != fmt::format("{}List", item_kind)) {
    throw DecodeError(fmt::format("the reply is not a {}List", item_kind));
  }
}

}  // namespace claimkeeper::kube

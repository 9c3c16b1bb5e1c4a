#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "kube/async/task.hpp"

namespace claimkeeper::net {

// No connection, a broken one, or no answer in time.
class NetworkError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Endpoint {
  // A name or an address, IPv6 without brackets.
  std::string host;
  std::uint16_t port = 0;

  // "host:port" or "[address]:port".
  std::string str() const {
    return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
  }
};

enum class Pace {
  Prompt,
  // While input keeps trickling in, take it at most 100 times a second. Waking up costs more than a watch
  // event.
  Batched,
};

// A connection, closed on destruction. After an error or a cancelled operation it must be discarded.
class Stream {
 public:
  virtual ~Stream() = default;

  // Some bytes, valid until the next read. Empty at the end of the stream.
  virtual Task<std::string_view> read() = 0;
  virtual Task<> write(std::string bytes) = 0;
  // False once the peer has closed it or sent something unasked.
  virtual bool quiet() = 0;
  virtual void set_pace(Pace pace) = 0;
};

using StreamPtr = std::unique_ptr<Stream>;

}  // namespace claimkeeper::net

#pragma once

#include <vector>

#include "kube/client/transport.hpp"
#include "kube/net/stream.hpp"

namespace claimkeeper::kube {

using Headers = std::vector<std::pair<std::string, std::string>>;

// The connection ended before any of the reply came.
class NoReply : public net::NetworkError {
 public:
  using NetworkError::NetworkError;
};

// One HTTP/1.1 request and its reply. Returns whether the stream can carry another.
Task<bool> http_round_trip(net::Stream& stream, const HttpRequest& request, const std::string& path_prefix,
                           const Headers& headers, Exchange& exchange);

}  // namespace claimkeeper::kube

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kube/net/stream.hpp"

namespace claimkeeper::net {

struct Url {
  enum class Scheme { Http, Https, Socks5 };

  Scheme scheme = Scheme::Https;
  Endpoint endpoint;
  // Percent-encoded, with no final slash.
  std::string path;
  std::string user;
  std::string password;

  // Throws std::invalid_argument, without repeating the text: it may hold a password.
  static Url parse(std::string_view text, Scheme if_none);
  // Without credentials.
  std::string str() const;
};

// "host:port", "[address]:port" or ":port".
std::optional<Endpoint> parse_endpoint(std::string_view text);

// Makes any text one path segment or query value.
std::string percent_encode(std::string_view text);

std::string base64_encode(std::string_view bytes);
// Ignores line breaks.
std::optional<std::string> base64_decode(std::string_view text);

}  // namespace claimkeeper::net

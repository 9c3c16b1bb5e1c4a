#include "kube/net/url.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "kube/base/text.hpp"

namespace claimkeeper::net {
namespace {

struct KnownScheme {
  std::string_view name;
  Url::Scheme scheme;
  std::uint16_t port;
};
constexpr std::array<KnownScheme, 4> kSchemes{{{"http", Url::Scheme::Http, 80},
                                               {"https", Url::Scheme::Https, 443},
                                               {"socks5", Url::Scheme::Socks5, 1080},
                                               {"socks5h", Url::Scheme::Socks5, 1080}}};

std::string_view name_of(Url::Scheme scheme) {
  return kSchemes.at(static_cast<std::size_t>(scheme)).name;
}

std::optional<std::uint16_t> parse_port(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0 || *number > 65535) return std::nullopt;
  return static_cast<std::uint16_t>(*number);
}

}  // namespace

Url Url::parse(std::string_view text, Scheme if_none) {
  const std::string whole = text.find("://") == std::string_view::npos
                                ? fmt::format("{}://{}", name_of(if_none), trim(text))
                                : std::string(trim(text));
  const auto parsed = boost::urls::parse_uri(whole);
  if (!parsed) throw std::invalid_argument("it is not a URL");

  const auto* known = std::find_if(kSchemes.begin(), kSchemes.end(), [&parsed](const KnownScheme& each) {
    return equals_ignoring_case(each.name, parsed->scheme());
  });
  if (known == kSchemes.end()) throw std::invalid_argument("its scheme is not http, https or socks5");
  const std::string host = parsed->host_address();
  if (host.empty() || host != shell_word(host)) throw std::invalid_argument("it has no valid host");
  const auto port = parsed->port().empty() ? known->port : parse_port(parsed->port());
  if (!port) throw std::invalid_argument("its port is out of range");

  std::string path(parsed->encoded_path().data(), parsed->encoded_path().size());
  while (path.ends_with('/')) path.pop_back();
  return {known->scheme, {host, *port}, path, parsed->user(), parsed->password()};
}

std::string Url::str() const {
  return fmt::format("{}://{}{}", name_of(scheme), endpoint.str(), path);
}

std::optional<Endpoint> parse_endpoint(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":/") != std::string_view::npos) {
    return std::nullopt;
  }
  const auto port = parse_port(text.substr(colon + 1));
  if (!port) return std::nullopt;
  return Endpoint{std::string(host), *port};
}

std::string percent_encode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string base64_encode(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  std::string compact(trim(text));
  std::erase_if(compact, [](char c) { return c == '\r' || c == '\n'; });
  const std::size_t padding = compact.size() - std::min(compact.find('='), compact.size());
  if (compact.size() % 4 != 0 || padding > 2 || !compact.ends_with(std::string(padding, '='))) {
    return std::nullopt;
  }

  std::string bytes(compact.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(compact.data()),
                      static_cast<int>(compact.size())) != static_cast<int>(bytes.size())) {
    return std::nullopt;
  }
  bytes.resize(bytes.size() - padding);
  return bytes;
}

}  // namespace claimkeeper::net

#include "kube/net/proxy.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "kube/base/text.hpp"
#include "kube/net/tcp.hpp"
#include "kube/net/tls.hpp"

namespace claimkeeper::net {
namespace {

using namespace std::string_literals;

// 4 or 16 bytes, or none for a host name.
std::string address_bytes(std::string_view host) {
  const bool is_v6 = host.find(':') != std::string_view::npos;
  std::string bytes(is_v6 ? 16 : 4, '\0');
  return ::inet_pton(is_v6 ? AF_INET6 : AF_INET, std::string(host).c_str(), bytes.data()) == 1 ? bytes : "";
}

bool in_network(const std::string& address, std::string_view cidr) {
  const std::size_t slash = cidr.find('/');
  const std::string network = address_bytes(cidr.substr(0, slash));
  const auto bits = static_cast<std::size_t>(parse_integer(cidr.substr(slash + 1)).value_or(-1));
  if (address.empty() || network.size() != address.size() || bits > address.size() * 8) return false;
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ network[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool covers(std::string_view entry, const Endpoint& target) {
  const std::string address = address_bytes(target.host);
  if (entry == "*") return true;
  if (entry.find('/') != std::string_view::npos) return in_network(address, entry);

  const std::optional<Endpoint> with_port = parse_endpoint(entry);
  if (with_port && with_port->port != target.port) return false;
  std::string host = to_lower(with_port ? with_port->host : entry);
  if (host.empty()) return false;
  if (!address.empty()) return address == address_bytes(host);

  if (host.starts_with("*.")) host.erase(0, 1);
  const std::string name = to_lower(target.host);
  return host.starts_with('.') ? name.ends_with(host) : name == host || name.ends_with("." + host);
}

// Neither TLS nor HTTP lets the server speak first, so reading a proxy's answer takes nothing of the tunnel.
Task<> read_more(Stream& stream, std::string& answer) {
  const std::string_view bytes = co_await stream.read();
  if (bytes.empty()) throw NetworkError("it closed the connection");
  answer += bytes;
  if (answer.size() > 65536) throw NetworkError("its answer is too long");
}

Task<> request_http_tunnel(Stream& stream, const Url& proxy, const Endpoint& target) {
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target.str());
  if (!proxy.user.empty()) {
    request +=
        fmt::format("Proxy-Authorization: Basic {}\r\n", base64_encode(proxy.user + ":" + proxy.password));
  }
  co_await stream.write(request + "\r\n");

  std::string answer;
  while (answer.find("\r\n\r\n") == std::string::npos) co_await read_more(stream, answer);
  const std::string status_line = answer.substr(0, answer.find('\r'));
  const auto words = split(status_line, ' ');
  if (words.size() < 2 || !words[1].starts_with('2')) {
    throw NetworkError(fmt::format("it answered {}", quote(status_line)));
  }
}

std::string counted(const std::string& text) {
  if (text.size() > 255) throw NetworkError("a name or password is too long for SOCKS5");
  return static_cast<char>(text.size()) + text;
}

// Every SOCKS5 answer has its verdict in the second byte.
Task<std::string> ask_socks(Stream& stream, std::string request) {
  co_await stream.write(std::move(request));
  std::string answer;
  while (answer.size() < 2) co_await read_more(stream, answer);
  co_return answer;
}

std::size_t socks_reply_size(const std::string& reply) {
  if (reply.size() < 5) return 5;
  if (reply[3] == 3) return 7 + static_cast<unsigned char>(reply[4]);
  return reply[3] == 1 ? 10 : 22;
}

// RFC 1928, with RFC 1929 for passwords.
Task<> request_socks_tunnel(Stream& stream, const Url& proxy, const Endpoint& target) {
  const std::string methods = proxy.user.empty() ? "\x05\x01\x00"s : "\x05\x02\x00\x02"s;
  std::string answer = co_await ask_socks(stream, methods);
  if (answer[1] == 2) {
    answer = co_await ask_socks(stream, "\x01" + counted(proxy.user) + counted(proxy.password));
  }
  if (answer[1] != 0) throw NetworkError("it refused the SOCKS5 credentials");

  const std::string address = address_bytes(target.host);
  std::string request = "\x05\x01\x00"s;
  request +=
      address.empty() ? "\x03" + counted(target.host) : (address.size() == 4 ? "\x01" : "\x04") + address;
  request += {static_cast<char>(target.port >> 8U), static_cast<char>(target.port)};
  answer = co_await ask_socks(stream, request);
  if (answer[1] != 0) throw NetworkError(fmt::format("it refused with SOCKS5 code {}", int{answer[1]}));
  while (answer.size() < socks_reply_size(answer)) co_await read_more(stream, answer);
}

}  // namespace

bool bypasses_proxy(const Endpoint& target, std::string_view no_proxy) {
  const std::string entries = fmt::format("127.0.0.0/8,::1,{}", no_proxy);
  const auto list = split(entries, ',');
  return equals_ignoring_case(target.host, "localhost") ||
         std::any_of(list.begin(), list.end(),
                     [&target](std::string_view entry) { return covers(entry, target); });
}

Task<StreamPtr> connect_through(IoLoop& loop, Url proxy, Endpoint target) {
  try {
    StreamPtr stream = co_await connect_tcp(loop, proxy.endpoint);
    if (proxy.scheme == Url::Scheme::Https) {
      const TlsContext tls = TlsContext::for_client({}, {});
      stream = co_await tls.connect(std::move(stream), proxy.endpoint.host);
    }
    if (proxy.scheme == Url::Scheme::Socks5) {
      co_await request_socks_tunnel(*stream, proxy, target);
    } else {
      co_await request_http_tunnel(*stream, proxy, target);
    }
    co_return stream;
  } catch (const NetworkError& error) {
    throw NetworkError(fmt::format("proxy {}: {}", proxy.str(), error.what()));
  }
}

}  // namespace claimkeeper::net

#include "controller/server/http_server.hpp"

#include <fmt/core.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "kube/async/task_group.hpp"
#include "kube/base/log.hpp"

namespace claimkeeper::server {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t kMaxConnections = 64;
constexpr std::uint32_t kMaxHeaderBytes = 16U << 10U;
constexpr Duration kRequestTimeout = 10s;
// Longer than Go's 90 s, so that the API server never sends a review on a connection that is being closed.
constexpr Duration kIdleTimeout = 2min;

std::string serialize(const Response& response, bool with_body, bool keep_alive) {
  const std::string_view reason =
      http::obsolete_reason(http::int_to_status(static_cast<unsigned>(response.status)));
  return fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n\r\n{}",
                     response.status, reason, response.content_type, response.body.size(),
                     keep_alive ? "keep-alive" : "close", with_body ? std::string_view(response.body) : "");
}

Response rejection(const boost::beast::error_code& error) {
  const int status = error == http::error::header_limit ? 431 : error == http::error::body_limit ? 413 : 400;
  return {status, error.message() + "\n"};
}

class Conversation {
 public:
  Conversation(net::StreamPtr stream, const Service& service)
      : stream_(std::move(stream)), service_(service) {}

  Task<> await_request() {
    if (received_.empty()) co_await receive();
  }

  Task<> answer() {
    http::request_parser<http::string_body> parser;
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(service_.max_body_bytes);
    while (!parser.is_done()) {
      boost::beast::error_code error = http::error::need_more;
      if (!received_.empty()) received_.erase(0, parser.put(boost::asio::buffer(received_), error));
      if (error == http::error::need_more && received_.size() <= kMaxHeaderBytes) {
        co_await receive();
      } else if (error) {
        co_await stream_->write(serialize(rejection(error), true, false));
        co_return;
      }
    }
    auto& message = parser.get();
    const std::string_view target = message.target();
    Request request{std::string(message.method_string()), std::string(target.substr(0, target.find('?'))),
                    std::move(message.body())};
    const Response response = co_await service_.handle(std::move(request));
    co_await stream_->write(serialize(response, message.method() != http::verb::head, parser.keep_alive()));
    keep_alive_ = parser.keep_alive();
  }

  bool take_keep_alive() { return std::exchange(keep_alive_, false); }

 private:
  Task<> receive() {
    const std::string_view bytes = co_await stream_->read();
    if (bytes.empty()) throw net::NetworkError("the client closed the connection");
    received_ += bytes;
  }

  net::StreamPtr stream_;
  const Service& service_;
  std::string received_;
  bool keep_alive_ = false;
};

struct Session {
  MonoTime last_request;
  std::optional<Task<>> task;
};

}  // namespace

HttpServer::HttpServer(IoLoop& loop, const net::Endpoint& endpoint, Service service)
    : loop_(loop), listener_(loop, endpoint), service_(std::move(service)) {}

Task<> HttpServer::run() {
  std::list<Session> sessions;
  while (true) {
    net::StreamPtr stream;
    try {
      stream = co_await listener_.accept();
    } catch (const net::NetworkError& error) {
      log::warn("cannot accept a connection", {{"error", error.what()}});
    }
    sessions.remove_if([](const Session& session) { return session.task->done(); });
    if (sessions.size() >= kMaxConnections) {
      sessions.erase(std::min_element(
          sessions.begin(), sessions.end(),
          [](const Session& a, const Session& b) { return a.last_request < b.last_request; }));
    }
    if (!stream) {
      co_await loop_.sleep(1s);
      continue;
    }
    Session& session = sessions.emplace_back();
    session.last_request = loop_.now();
    session.task.emplace(serve(std::move(stream), session.last_request)).start();
  }
}

Task<> HttpServer::serve(net::StreamPtr accepted, MonoTime& last_request) {
  try {
    net::StreamPtr stream = std::move(accepted);
    if (service_.secure) {
      const bool secured = co_await finishes_within(
          loop_, kRequestTimeout, assign_result(service_.secure(std::move(stream)), stream));
      if (!secured) co_return;
    }
    Conversation conversation(std::move(stream), service_);
    Duration patience = kRequestTimeout;
    do {
      const bool asked = co_await finishes_within(loop_, std::exchange(patience, kIdleTimeout),
                                                  conversation.await_request());
      if (!asked) co_return;
      co_await finishes_within(loop_, kRequestTimeout, conversation.answer());
      last_request = loop_.now();
    } while (conversation.take_keep_alive());
  } catch (const std::exception& error) {
    log::debug("an HTTP connection ended", {{"cause", error.what()}});
  }
}

}  // namespace claimkeeper::server

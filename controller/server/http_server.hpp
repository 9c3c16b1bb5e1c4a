#pragma once

#include <functional>
#include <list>

#include "kube/net/tcp.hpp"

namespace claimkeeper::server {

struct Request {
  std::string method;
  // Without the query.
  std::string path;
  std::string body;
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

struct Service {
  std::function<Task<Response>(Request)> handle;
  std::size_t max_body_bytes = 0;
  // Wraps each connection in TLS, if set.
  std::function<Task<net::StreamPtr>(net::StreamPtr)> secure;
};

// HTTP/1.1 on the loop's thread. No client can starve another: each has deadlines and size limits, and when
// there are too many, the one that has gone longest without a request makes room.
class HttpServer {
 public:
  // Throws if it cannot listen.
  HttpServer(IoLoop& loop, const net::Endpoint& endpoint, Service service);

  net::Endpoint endpoint() const { return listener_.endpoint(); }
  // Never ends.
  Task<> run();

 private:
  Task<> serve(net::StreamPtr accepted, MonoTime& last_request);

  IoLoop& loop_;
  net::Listener listener_;
  Service service_;
};

}  // namespace claimkeeper::server

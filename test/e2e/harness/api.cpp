#include "test/e2e/harness/api.hpp"

#include <fmt/core.h>

#include <array>

#include "kube/async/task_group.hpp"
#include "kube/client/http_transport.hpp"
#include "kube/net/io_loop.hpp"

namespace claimkeeper::e2e {
namespace {

using kube::Method;

struct WholeReply final : kube::Exchange {
  void before_send() override {}
  void on_head(const kube::ResponseHead& head) override { reply = {head.status, head.content_type, ""}; }
  void on_body(std::string_view bytes) override { reply.body += bytes; }

  HttpReply reply;
};

Json accepted(const std::string& path, const HttpReply& reply) {
  if (reply.status >= 300) throw std::runtime_error(fmt::format("{}: {} {}", path, reply.status, reply.body));
  return Json::parse(reply.body);
}

}  // namespace

struct Api::Connection {
  explicit Connection(const kube::Config& config) : transport(loop, config, "e2e") {}

  HttpReply send(const kube::HttpRequest& request) {
    WholeReply exchange;
    loop.run(transport.authenticate());
    if (!loop.run(finishes_within(loop, 60s, transport.send(request, exchange)))) {
      throw std::runtime_error("no reply from " + request.target);
    }
    return exchange.reply;
  }

  Json write(Method method, const std::string& path, const Json& body) {
    const char* type = method == Method::Patch ? "application/merge-patch+json" : "application/json";
    return accepted(path, send({method, path, "application/json", type, body.dump()}));
  }

  IoLoop loop;
  kube::HttpTransport transport;
};

Api::Api(const kube::Config& config) : connection_(std::make_unique<Connection>(config)) {}
Api::~Api() = default;

HttpReply Api::fetch(const std::string& path, const std::string& accept) {
  return connection_->send({.target = path, .accept = accept});
}

Json Api::get(const std::string& path) {
  const HttpReply reply = fetch(path);
  return reply.status == 404 ? Json() : accepted(path, reply);
}

Json Api::create(const std::string& collection, const Json& object) {
  return connection_->write(Method::Post, collection + "?fieldValidation=Strict", object);
}

Json Api::patch(const std::string& path, const Json& merge_patch) {
  return connection_->write(Method::Patch, path, merge_patch);
}

void Api::remove(const std::string& path, Cascade cascade) {
  constexpr std::array kPolicies{"Background", "Foreground", "Orphan"};
  const char* policy = kPolicies.at(static_cast<std::size_t>(cascade));
  connection_->write(Method::Delete, path, Json::object({{"propagationPolicy", policy}}));
}

HttpReply http_get(const std::string& address, const std::string& path) {
  return Api({.server = net::Url::parse(address, net::Url::Scheme::Http)}).fetch(path, "*/*");
}

}  // namespace claimkeeper::e2e

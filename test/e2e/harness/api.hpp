#pragma once

#include <memory>
#include <string>

#include "kube/base/json.hpp"

namespace claimkeeper::kube {
struct Config;
}

namespace claimkeeper::e2e {

enum class Cascade { Background, Foreground, Orphan };

struct HttpReply {
  int status = 0;
  std::string content_type;
  std::string body;
};

// Blocking requests by path. A refusal throws, with the server's message.
class Api {
 public:
  explicit Api(const kube::Config& config);
  ~Api();

  // Returns a refusal too.
  HttpReply fetch(const std::string& path, const std::string& accept = "application/json");
  // Null on 404.
  Json get(const std::string& path);
  Json create(const std::string& collection, const Json& object);
  Json patch(const std::string& path, const Json& merge_patch);
  void remove(const std::string& path, Cascade cascade = Cascade::Background);

 private:
  struct Connection;
  std::unique_ptr<Connection> connection_;
};

// A GET without TLS from HOST:PORT.
HttpReply http_get(const std::string& address, const std::string& path);

}  // namespace claimkeeper::e2e

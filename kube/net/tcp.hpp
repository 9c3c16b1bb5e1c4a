#pragma once

#include "kube/net/io_loop.hpp"
#include "kube/net/stream.hpp"

namespace claimkeeper::net {

// Tries each of the host's addresses in turn.
Task<StreamPtr> connect_tcp(IoLoop& loop, Endpoint endpoint);

class Listener {
 public:
  // An empty host means every address, IPv4 and IPv6. Port 0 picks a free one.
  Listener(IoLoop& loop, const Endpoint& endpoint);
  ~Listener();

  Endpoint endpoint() const;
  Task<StreamPtr> accept();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

bool is_ip_address(const std::string& host);

}  // namespace claimkeeper::net

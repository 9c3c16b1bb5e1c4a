#pragma once

#include "kube/net/io_loop.hpp"
#include "kube/net/stream.hpp"
#include "kube/net/url.hpp"

namespace claimkeeper::net {

// Whether `target` is reached directly, under Go's rules for NO_PROXY. Loopback always is.
bool bypasses_proxy(const Endpoint& target, std::string_view no_proxy);

// A tunnel to `target` through an HTTP, HTTPS or SOCKS5 proxy.
Task<StreamPtr> connect_through(IoLoop& loop, Url proxy, Endpoint target);

}  // namespace claimkeeper::net

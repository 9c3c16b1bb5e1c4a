#pragma once

#include "controller/server/http_server.hpp"
#include "kube/base/json.hpp"

namespace claimkeeper::server {

// POST /mutate-pods over TLS, with the folder's tls.crt and tls.key as they are at each new connection.
// Throws if they are unusable now. Later, an unusable pair leaves the last good one in service.
Service admission_webhook(const std::string& certificate_folder,
                          std::function<Task<Json>(Json review)> answer);

}  // namespace claimkeeper::server

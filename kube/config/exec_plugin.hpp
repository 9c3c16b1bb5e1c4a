#pragma once

#include "kube/config/credentials.hpp"

namespace claimkeeper::kube {

// Throws only ConfigError, which never repeats the plugin's output.
Task<Credential> run_exec_plugin(IoLoop& loop, ExecPlugin plugin);

}  // namespace claimkeeper::kube

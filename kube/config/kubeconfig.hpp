#pragma once

#include "kube/config/config.hpp"

namespace claimkeeper::kube {

// Merges the files as kubectl does. An empty `context` means the current one.
Config read_kubeconfig(const std::vector<std::string>& files, const std::string& context);

}  // namespace claimkeeper::kube

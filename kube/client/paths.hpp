#pragma once

#include <string>
#include <string_view>

#include "kube/objects/meta.hpp"

namespace claimkeeper::kube {

// A key without a name gives the collection, and without a namespace too, the collection of all namespaces.
std::string path_of(const Resource& resource, const Key& key);
// Leaves out an empty value.
void add_query(std::string& target, std::string_view name, std::string_view value);
// For errors: get statefulsets "web" in namespace "db".
std::string describe(std::string_view verb, const Resource& resource, const Key& key);

}  // namespace claimkeeper::kube

#include "kube/client/paths.hpp"

#include "kube/base/text.hpp"
#include "kube/net/url.hpp"

namespace claimkeeper::kube {

std::string path_of(const Resource& resource, const Key& key) {
  std::string path =
      fmt::format("/{}/{}", resource.api_version == "v1" ? "api" : "apis", resource.api_version);
  if (!key.ns.empty()) path += "/namespaces/" + net::percent_encode(key.ns);
  path += fmt::format("/{}", resource.plural);
  if (!key.name.empty()) path += "/" + net::percent_encode(key.name);
  return path;
}

void add_query(std::string& target, std::string_view name, std::string_view value) {
  if (value.empty()) return;
  const char separator = target.find('?') == std::string::npos ? '?' : '&';
  target += fmt::format("{}{}={}", separator, name, net::percent_encode(value));
}

std::string describe(std::string_view verb, const Resource& resource, const Key& key) {
  std::string text = fmt::format("{} {}", verb, resource.plural);
  if (!key.name.empty()) text += " " + quote(key.name);
  if (!key.ns.empty()) text += " in namespace " + quote(key.ns);
  return text;
}

}  // namespace claimkeeper::kube

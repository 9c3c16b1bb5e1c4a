#include "kube/config/config.hpp"

#include "kube/base/files.hpp"
#include "kube/base/text.hpp"
#include "kube/config/kubeconfig.hpp"
#include "kube/net/proxy.hpp"

namespace claimkeeper::kube {
namespace {

std::string first_variable(const char* name, const char* fallback) {
  const std::string value = environment_variable(name);
  return value.empty() ? environment_variable(fallback) : value;
}

std::vector<std::string> kubeconfig_files(const ConfigChoice& choice) {
  if (!choice.kubeconfig.empty()) return {choice.kubeconfig};
  const std::string listed = environment_variable("KUBECONFIG");
  if (listed.empty()) {
    const std::string home = environment_variable("HOME") + "/.kube/config";
    return file_exists(home) ? std::vector{home} : std::vector<std::string>();
  }
  std::vector<std::string> files;
  for (const std::string_view file : split(listed, ':')) {
    if (file_exists(std::string(file))) files.emplace_back(file);
  }
  // Falling back on another cluster is no safe guess for a program that deletes.
  if (files.empty()) throw ConfigError(fmt::format("no kubeconfig in KUBECONFIG={} exists", quote(listed)));
  return files;
}

Config in_cluster(const ConfigChoice& choice) {
  const std::string host = environment_variable("KUBERNETES_SERVICE_HOST");
  const std::string port = environment_variable("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty() || !choice.context.empty()) {
    throw ConfigError("no kubeconfig found: pass --kubeconfig, set KUBECONFIG or create ~/.kube/config");
  }
  const bool is_v6 = host.find(':') != std::string::npos;
  const auto endpoint = net::parse_endpoint(fmt::format("{}:{}", is_v6 ? "[" + host + "]" : host, port));
  if (!endpoint) {
    throw ConfigError("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not a host and port");
  }

  Config config;
  config.server.endpoint = *endpoint;
  config.trust.authorities = read_file(choice.service_account_folder + "/ca.crt");
  config.user.token.file = choice.service_account_folder + "/token";
  return config;
}

std::optional<net::Url> proxy_from_environment(const net::Url& server) {
  const bool secure = server.scheme == net::Url::Scheme::Https;
  const char* const name = secure ? "HTTPS_PROXY" : "HTTP_PROXY";
  const std::string proxy = first_variable(name, secure ? "https_proxy" : "http_proxy");
  if (proxy.empty() || net::bypasses_proxy(server.endpoint, first_variable("NO_PROXY", "no_proxy"))) {
    return std::nullopt;
  }
  try {
    return net::Url::parse(proxy, net::Url::Scheme::Http);
  } catch (const std::invalid_argument& error) {
    throw ConfigError(fmt::format("{}: {}", name, error.what()));
  }
}

std::string own_namespace(const ConfigChoice& choice, const std::string& of_context) {
  if (std::string name = environment_variable("POD_NAMESPACE"); !name.empty()) return name;
  if (const std::string file = choice.service_account_folder + "/namespace"; file_exists(file)) {
    return std::string(trim(read_file(file)));
  }
  return of_context.empty() ? "default" : of_context;
}

}  // namespace

Config load_config(const ConfigChoice& choice) {
  const std::vector<std::string> files = kubeconfig_files(choice);
  Config config = files.empty() ? in_cluster(choice) : read_kubeconfig(files, choice.context);
  if (!config.proxy) config.proxy = proxy_from_environment(config.server);
  if (config.server.scheme == net::Url::Scheme::Http) config.user = {};
  config.own_namespace = own_namespace(choice, config.own_namespace);
  return config;
}

}  // namespace claimkeeper::kube

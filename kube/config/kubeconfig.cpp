#include "kube/config/kubeconfig.hpp"

#include <filesystem>
#include <map>

#include "kube/base/files.hpp"
#include "kube/base/text.hpp"
#include "kube/config/yaml.hpp"

namespace claimkeeper::kube {
namespace {

// A name, a token or an argument may be all digits.
std::string text_of(const Json& value) {
  const bool is_number = value.type() == Json::Type::Integer || value.type() == Json::Type::Real;
  return is_number ? value.dump() : value.text();
}

// A mapping in a kubeconfig, whose errors say where it is.
class Section {
 public:
  Section() = default;
  Section(Json json, std::string place, std::filesystem::path folder)
      : json_(std::move(json)), place_(std::move(place)), folder_(std::move(folder)) {
    if (!json_.is_null() && json_.type() != Json::Type::Object) fail("it is not a mapping");
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw ConfigError(fmt::format("{}: {}", place_, problem));
  }

  const Json& raw(std::string_view key) const { return json_[key]; }
  std::string text(std::string_view key) const { return reading(key, text_of); }
  bool flag(std::string_view key) const {
    return reading(key, [](const Json& value) { return value.boolean(); });
  }
  std::vector<std::string> texts(std::string_view key) const {
    return reading(key, [](const Json& value) {
      std::vector<std::string> result;
      for (const Json& item : value.items()) result.push_back(text_of(item));
      return result;
    });
  }
  net::Url url(std::string_view key, net::Url::Scheme if_none) const {
    return reading(key, [if_none](const Json& value) { return net::Url::parse(value.text(), if_none); });
  }

  Section child(std::string_view key, std::string_view label) const {
    return {json_[key], fmt::format("{}: {}", place_, label), folder_};
  }
  std::vector<Section> list(std::string_view key) const {
    std::vector<Section> result;
    for (Json& item : reading(key, [](const Json& value) { return value.items(); })) {
      result.emplace_back(std::move(item), place_, folder_);
    }
    return result;
  }

  std::string path(std::string_view key) const {
    const std::string value = text(key);
    return value.empty() ? value : (folder_ / value).string();
  }

  // `key` names a file, and `key`-data holds base64.
  Material material(const std::string& key) const {
    const std::optional<std::string> data = net::base64_decode(text(key + "-data"));
    if (!data) fail(fmt::format("{}-data is not base64", key));
    if (!data->empty() && !text(key).empty()) fail(fmt::format("it has both {0} and {0}-data", key));
    return {*data, path(key)};
  }

 private:
  template <class Read>
  std::invoke_result_t<Read, Json> reading(std::string_view key, Read read) const {
    try {
      return read(json_[key]);
    } catch (const std::exception& error) {
      fail(fmt::format("{}: {}", key, error.what()));
    }
  }

  Json json_;
  std::string place_;
  std::filesystem::path folder_;
};

class Merged {
 public:
  explicit Merged(const std::vector<std::string>& files) : place_("kubeconfig " + quote(join(files, ":"))) {
    for (const std::string& file : files) add(open(file));
  }

  const Section& find(const std::string& kind, const std::string& name) const {
    const auto found = entries_.find({kind, name});
    if (found == entries_.end()) throw ConfigError(fmt::format("{} has no {} {}", place_, kind, quote(name)));
    return found->second;
  }

  const Section& context(const std::string& chosen) const {
    if (chosen.empty() && current_context_.empty()) {
      throw ConfigError(fmt::format("{} has no current-context: pass --context", place_));
    }
    return find("context", chosen.empty() ? current_context_ : chosen);
  }

 private:
  static Section open(const std::string& file) {
    const std::string place = "kubeconfig " + quote(file);
    try {
      return {parse_yaml(read_file(file)), place, std::filesystem::absolute(file).parent_path()};
    } catch (const DecodeError& error) {
      throw ConfigError(fmt::format("{}: {}", place, error.what()));
    } catch (const std::system_error& error) {
      throw ConfigError(fmt::format("{}: {}", place, error.code().message()));
    }
  }

  void add(const Section& file) {
    if (current_context_.empty()) current_context_ = file.text("current-context");
    for (const std::string kind : {"cluster", "user", "context"}) {
      for (const Section& named : file.list(kind + "s")) {
        const std::string name = named.text("name");
        entries_.try_emplace({kind, name}, named.child(kind, fmt::format("{} {}", kind, quote(name))));
      }
    }
  }

  std::string place_;
  std::string current_context_;
  std::map<std::pair<std::string, std::string>, Section> entries_;
};

void read_cluster(const Section& cluster, Config& config) {
  if (cluster.text("server").empty()) cluster.fail("it has no server");
  config.server = cluster.url("server", net::Url::Scheme::Https);
  if (config.server.scheme == net::Url::Scheme::Socks5) {
    cluster.fail("server: its scheme is not https or http");
  }
  config.tls_server_name = cluster.text("tls-server-name");
  if (!cluster.text("proxy-url").empty()) config.proxy = cluster.url("proxy-url", net::Url::Scheme::Http);

  const Material authority = cluster.material("certificate-authority");
  if (cluster.flag("insecure-skip-tls-verify")) {
    if (!authority.empty()) cluster.fail("it has both a certificate-authority and insecure-skip-tls-verify");
    config.trust.verify = net::Trust::Verify::Nothing;
  }
  try {
    config.trust.authorities = authority.file.empty() ? authority.data : read_file(authority.file);
  } catch (const std::system_error& error) {
    cluster.fail(fmt::format("certificate-authority: {}", error.what()));
  }
  if (!authority.empty() && config.trust.authorities.empty()) cluster.fail("certificate-authority is empty");
}

Json cluster_info(const Section& cluster, const Config& config) {
  Json info = Json::object();
  for (const char* key : {"server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url"}) {
    if (!cluster.raw(key).is_null()) info.at(key) = cluster.raw(key);
  }
  if (!config.trust.authorities.empty()) {
    info.at("certificate-authority-data") = net::base64_encode(config.trust.authorities);
  }
  for (const Section& extension : cluster.list("extensions")) {
    if (extension.text("name") == "client.authentication.k8s.io/exec") {
      info.at("config") = extension.raw("extension");
    }
  }
  return info;
}

ExecPlugin::Interactive read_interactive_mode(const Section& exec) {
  const std::string mode = exec.text("interactiveMode");
  if (mode == "Never") return ExecPlugin::Interactive::Never;
  if (mode == "Always") return ExecPlugin::Interactive::Always;
  if (mode != "IfAvailable" && !(mode.empty() && exec.text("apiVersion").ends_with("v1beta1"))) {
    exec.fail("interactiveMode must be Never, IfAvailable or Always");
  }
  return ExecPlugin::Interactive::IfAvailable;
}

ExecPlugin read_plugin(const Section& exec) {
  ExecPlugin plugin{.api_version = exec.text("apiVersion"), .install_hint = exec.text("installHint")};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    exec.fail(fmt::format("apiVersion {} is not client.authentication.k8s.io/v1 or v1beta1",
                          quote(plugin.api_version)));
  }
  const std::string program = exec.text("command");
  if (program.empty()) exec.fail("it has no command");
  plugin.command.program = program.find('/') == std::string::npos ? program : exec.path("command");
  plugin.command.arguments = exec.texts("args");
  for (const Section& variable : exec.list("env")) {
    plugin.command.environment[variable.text("name")] = variable.text("value");
  }
  plugin.interactive = read_interactive_mode(exec);
  return plugin;
}

void read_impersonation(const Section& user, Config& config) {
  const auto add = [&](const std::string& header, const std::string& value) {
    if (value != printable(value)) user.fail(fmt::format("{} would hold a control character", header));
    if (!value.empty()) config.impersonation_headers.emplace_back(header, value);
  };
  add("Impersonate-User", user.text("as"));
  add("Impersonate-Uid", user.text("as-uid"));
  for (const std::string& group : user.texts("as-groups")) add("Impersonate-Group", group);
  const Section extra = user.child("as-user-extra", "as-user-extra");
  for (const auto& [key, ignored] : user.raw("as-user-extra").members()) {
    for (const std::string& value : extra.texts(key)) {
      add("Impersonate-Extra-" + net::percent_encode(key), value);
    }
  }
}

void read_user(const Section& user, const Section& cluster, Config& config) {
  if (!user.raw("auth-provider").is_null()) user.fail("auth-provider is not supported: use an exec plugin");
  User& found = config.user;
  found.token = {user.text("token"), user.path("tokenFile")};
  found.certificate = user.material("client-certificate");
  found.key = user.material("client-key");
  if (!found.certificate.empty() && found.key.empty()) {
    user.fail("it has a client-certificate but no client-key");
  }
  found.basic_name = user.text("username");
  found.basic_password = user.text("password");
  read_impersonation(user, config);

  const bool has_static = !found.token.empty() || !found.certificate.empty() || !found.basic_name.empty();
  if (has_static || user.raw("exec").is_null()) return;
  const Section exec = user.child("exec", "exec");
  found.plugin = read_plugin(exec);
  if (exec.flag("provideClusterInfo")) found.plugin->cluster_info = cluster_info(cluster, config);
}

}  // namespace

Config read_kubeconfig(const std::vector<std::string>& files, const std::string& context) {
  const Merged merged(files);
  const Section& chosen = merged.context(context);
  const Section& cluster = merged.find("cluster", chosen.text("cluster"));

  Config config;
  config.own_namespace = chosen.text("namespace");
  read_cluster(cluster, config);
  if (!chosen.text("user").empty()) read_user(merged.find("user", chosen.text("user")), cluster, config);
  return config;
}

}  // namespace claimkeeper::kube

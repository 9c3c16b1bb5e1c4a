#include "kube/config/credentials.hpp"

#include "kube/base/files.hpp"
#include "kube/base/log.hpp"
#include "kube/base/text.hpp"
#include "kube/config/exec_plugin.hpp"

namespace claimkeeper::kube {
namespace {

constexpr Duration kRereadFilesAfter = 50s;

std::string content_of(const Material& material) {
  if (material.file.empty()) return material.data;
  try {
    std::string content = read_file(material.file);
    if (trim(content).empty()) throw ConfigError(fmt::format("{} is empty", quote(material.file)));
    return content;
  } catch (const std::runtime_error&) {
    if (material.data.empty()) throw;
    return material.data;
  }
}

Credential read_credential(const User& user) {
  Credential credential;
  if (!user.token.empty()) {
    credential.authorization = bearer(content_of(user.token), "the token");
  } else if (!user.basic_name.empty()) {
    credential.authorization = "Basic " + net::base64_encode(user.basic_name + ":" + user.basic_password);
  }
  if (!user.certificate.empty()) credential.identity = {content_of(user.certificate), content_of(user.key)};
  return credential;
}

}  // namespace

std::string bearer(std::string_view token, std::string_view source) {
  token = trim(token);
  if (token != printable(token)) {
    throw ConfigError(fmt::format("{} holds a line break or control character", source));
  }
  return fmt::format("Bearer {}", token);
}

Credentials::Credentials(IoLoop& loop, User user) : loop_(loop), user_(std::move(user)), plugin_(loop) {
  if (!user_.plugin) read_files();
}

Task<> Credentials::refresh() {
  if (!user_.plugin) {
    if (rejected_ || !obtained_ || loop_.now() - *obtained_ > kRereadFilesAfter) read_files();
    co_return;
  }
  const bool expired = current_.expires && loop_.wall_now() >= *current_.expires;
  if (obtained_ && !rejected_ && !expired) co_return;
  if (plugin_.running() == 0) plugin_.spawn(run_plugin());
  co_await plugin_.join();
  if (!plugin_failure_.empty()) throw ConfigError(plugin_failure_);
}

bool Credentials::reject() {
  rejected_ = true;
  return user_.plugin || !user_.token.file.empty() || !user_.certificate.file.empty();
}

void Credentials::read_files() {
  try {
    current_ = read_credential(user_);
  } catch (const std::runtime_error& error) {
    if (!obtained_) throw ConfigError(fmt::format("credentials: {}", error.what()));
    log::warn("keeping the previous credentials", {{"error", error.what()}});
  }
  obtained_ = loop_.now();
  rejected_ = false;
}

Task<> Credentials::run_plugin() {
  try {
    current_ = co_await run_exec_plugin(loop_, user_.plugin.value());
    obtained_ = loop_.now();
    rejected_ = false;
    plugin_failure_.clear();
  } catch (const ConfigError& error) {
    plugin_failure_ = error.what();
  }
}

}  // namespace claimkeeper::kube

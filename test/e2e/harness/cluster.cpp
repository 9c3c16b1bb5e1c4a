#include "test/e2e/harness/cluster.hpp"

#include <fmt/core.h>

#include <fstream>

#include "kube/base/files.hpp"
#include "kube/base/text.hpp"
#include "kube/config/config.hpp"

namespace claimkeeper::e2e {
namespace {

std::string variable_or(const char* name, const std::string& fallback) {
  const std::string value = environment_variable(name);
  return value.empty() ? fallback : value;
}

std::string cluster_path(const std::string& relative) {
  return fmt::format("{}/{}", variable_or("E2E_CLUSTER", CLUSTER_FOLDER), relative);
}

std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

Strings admin_environment() {
  return {"KUBECONFIG=" + cluster_info("kubeconfig"), "KUBECACHEDIR=" + cluster_path("private/kubectl"),
          fmt::format("PATH={}:{}:{}", folder_of(claimkeeper_binary()), folder_of(cluster_info("kubectl")),
                      environment_variable("PATH"))};
}

}  // namespace

std::string source_path(const std::string& relative) {
  return SOURCE_FOLDER "/" + relative;
}

std::string claimkeeper_binary() {
  return variable_or("CLAIMKEEPER", BUILD_FOLDER "/claimkeeper");
}

std::string cluster_info(std::string_view field) {
  return Json::parse(read_file(cluster_path("cluster.json")))[field].text();
}

Api& admin() {
  static Api api(kube::load_config({.kubeconfig = cluster_info("kubeconfig")}));
  return api;
}

std::string kubectl(const Strings& arguments, const std::string& input) {
  return output_of({concat({cluster_info("kubectl")}, arguments), admin_environment(), input});
}

std::string helm(const Strings& arguments) {
  const std::string program(trim(output_of({{source_path("hack/tool"), "helm"}})));
  return output_of({concat({program}, arguments), admin_environment()});
}

std::string shell(const std::string& line) {
  return output_of({{"sh", "-ec", line}, admin_environment()});
}

std::string write_scratch_file(const std::string& name, const std::string& content) {
  std::string path = cluster_path("private/" + name);
  if (!(std::ofstream(path) << content << std::flush)) throw std::runtime_error("cannot write " + path);
  return path;
}

std::string volume_folder(const std::string& volume) {
  return fmt::format("{}/{}", cluster_info("volumes"), volume);
}

std::vector<AuditedRequest> requests_by(const std::string& user) {
  std::ifstream log(cluster_info("auditLog"));
  if (!log) throw std::runtime_error("the cluster has no audit log");
  const std::string mark = fmt::format(R"("username":"{}")", user);
  std::vector<AuditedRequest> requests;
  // A line without its end is still being written.
  for (std::string line; std::getline(log, line) && !log.eof();) {
    if (line.find(mark) == std::string::npos) continue;
    const Json entry = Json::parse(line);
    const Json& object = entry["objectRef"];
    std::string resource = object["resource"].text();
    if (!object["subresource"].is_null()) resource += "/" + object["subresource"].text();
    requests.push_back({entry["verb"].text(), resource, object["name"].text(),
                        static_cast<int>(entry["responseStatus"]["code"].integer())});
  }
  return requests;
}

}  // namespace claimkeeper::e2e

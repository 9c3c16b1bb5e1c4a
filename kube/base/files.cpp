#include "kube/base/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "kube/base/text.hpp"

namespace claimkeeper {

std::string read_file(const std::string& path) {
  const auto failure = [&path](int code) {
    return std::system_error(code, std::generic_category(), fmt::format("cannot read {}", quote(path)));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), &std::fclose);
  if (!file) throw failure(errno);

  std::string content;
  std::array<char, 4096> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    content.append(block.data(), size);
    if (content.size() > (16U << 20U)) throw failure(EFBIG);
  }
  if (std::ferror(file.get()) != 0) throw failure(errno);
  return content;
}

bool file_exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace claimkeeper

#include "kube/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "kube/base/json.hpp"
#include "kube/base/text.hpp"

namespace claimkeeper::log {
namespace {

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err, spdlog::level::off};
  return kLevels.at(static_cast<std::size_t>(level));
}

struct Output {
  Output() { use(Format::Text); }
  void use(Format chosen) {
    format = chosen;
    logger.set_pattern(format == Format::Json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)"
                                              : "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v",
                       spdlog::pattern_time_type::utc);
  }

  spdlog::logger logger{"claimkeeper", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  Format format = Format::Text;
};

Output& output() {
  static Output instance;
  return instance;
}

std::string as_json(std::string_view message, Fields fields) {
  Json entry = Json::object({{"msg", message}});
  for (const auto& [key, value] : fields) entry.at(key) = value;
  return entry.dump().substr(1);  // The pattern opens the object.
}

std::string as_text(std::string_view message, Fields fields) {
  std::string line = printable(message);
  for (const auto& [key, value] : fields) {
    const bool bare = !value.empty() && value == shell_word(value);
    line += fmt::format(" {}={}", key, bare ? std::string(value) : Json(value).dump());
  }
  return line;
}

}  // namespace

void configure(Level level, Format format) {
  output().logger.set_level(to_spdlog(level));
  output().use(format);
}

bool enabled(Level level) {
  return output().logger.should_log(to_spdlog(level));
}

void write(Level level, std::string_view message, Fields fields) {
  if (!enabled(level)) return;
  const std::string line =
      output().format == Format::Json ? as_json(message, fields) : as_text(message, fields);
  output().logger.log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace claimkeeper::log

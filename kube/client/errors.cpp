#include "kube/client/errors.hpp"

#include "kube/base/text.hpp"
#include "kube/codec/schema.hpp"
#include "kube/net/stream.hpp"

namespace claimkeeper::kube {

Status Status::decode(const Value& value) {
  using namespace schema;
  static const Fields<Status> fields{
      field("message", 3, &Status::message),
      field("reason", 4, &Status::reason),
      field("code", 6, &Status::code),
  };
  return fields.read(value);
}

ApiError::ApiError(std::string_view action, Status status)
    : runtime_error(printable(
          shorten(fmt::format("{}: {}{}{}: {}", action, status.code, status.reason.empty() ? "" : " ",
                              status.reason, trim(status.message)),
                  1000))),
      status_(std::move(status)) {}

bool ApiError::version_unavailable() const {
  return status_.code == 410 || status_.message.find("Too large resource version") != std::string::npos;
}

bool is_transient(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const ApiError*>(&error)) {
    return refusal->status().code == 429 || refusal->status().code >= 500;
  }
  return dynamic_cast<const net::NetworkError*>(&error) != nullptr;
}

}  // namespace claimkeeper::kube

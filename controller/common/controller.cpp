#include "controller/common/controller.hpp"

namespace claimkeeper {

void Context::announce(const kube::Resource& resource, const kube::ObjectMeta& about,
                       std::string_view headline, const Event& event) const {
  log::write(
      event.type == Event::Type::Warning ? log::Level::Warn : log::Level::Info,
      dry_run() ? fmt::format("dry run: {}", headline) : std::string(headline),
      {{"namespace", about.ns}, {"name", about.name}, {"event", event.reason}, {"detail", event.note}});
  if (!dry_run()) events.raise(resource, about, event);
}

}  // namespace claimkeeper

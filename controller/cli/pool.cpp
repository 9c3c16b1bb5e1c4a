#include "controller/cli/amount.hpp"
#include "controller/cli/commands.hpp"
#include "controller/cli/table.hpp"
#include "informers/informers.hpp"

namespace claimkeeper::cli {
namespace {

using disks::Registration;
using disks::ShareState;
using kube::Volume;

Task<> load_storage(Session& session, Cluster& cluster) {
  informers::Informers lists(session.loop, session.client());
  lists.add(cluster.classes);
  lists.add(cluster.volumes);
  co_await lists.load();
}

// Kubernetes passes a class's mount options on only to volumes that a provisioner makes.
Task<> create_volume(kube::Client& client, Json volume) {
  const Key name = cluster_key(Symbol(volume["spec"]["storageClassName"].text()));
  const Json pool = co_await client.get_whole(kube::StorageClass::kResource, name);
  volume.at("spec").at("mountOptions") = pool["mountOptions"];
  co_await client.create(Volume::kResource, volume);
}

std::string describe(const Registration& registration, const Cluster& cluster, Mode mode) {
  if (registration.step == Registration::Step::AlreadyFree) {
    return fmt::format("{} is already in the pool and free, as volume {} ({})", registration.share.str(),
                       registration.volume,
                       format_size(cluster.volumes.named(registration.volume)->capacity));
  }
  return fmt::format("{} {}{}, as volume {}", mode == Mode::Act ? "added" : "would add",
                     registration.share.str(), registration.step == Registration::Step::Reuse ? " again" : "",
                     registration.volume);
}

void print_shares(const Cluster& cluster, Output output) {
  Table table({"VOLUME", "POOL", "SHARE", "SIZE", "STATE", "CLAIM"});
  Json shares = Json::array();
  std::map<ShareState, Amount> totals;
  for (const Ptr<Volume>& volume : cluster.volumes) {
    const auto pool = cluster.classes.named(volume->storage_class);
    if (!pool || !disks::is_pool(*pool)) continue;
    const ShareState state = disks::share_state(*volume);
    const std::string share = volume->nfs_server.empty() ? "" : disks::Share::of(*volume).str();
    totals[state].add(volume->capacity);
    table.add({volume->meta.name.str(), pool->meta.name.str(), share, format_size(volume->capacity),
               std::string(to_string(state)), volume->claim.key().str()});
    shares.push_back(Json::object({{"volume", volume->meta.name},
                                   {"storageClass", pool->meta.name},
                                   {"share", share},
                                   {"bytes", volume->capacity},
                                   {"state", to_string(state)},
                                   {"claim", volume->claim.key().str()}}));
  }
  if (output == Output::Json) return fmt::print("{}\n", Json::object({{"shares", shares}}).dump_indented());
  if (!table.empty()) fmt::print("{}\n", table.render());
  fmt::print("Free: {}. Bound: {}. Released: {}.\n", totals[ShareState::Free].of("share"),
             totals[ShareState::Bound].of("share"), totals[ShareState::Released].of("share"));
}

}  // namespace

Task<Exit> pool_add_command(Session& session) {
  Cluster cluster;
  co_await load_storage(session, cluster);
  const Mode mode = session.options().mode;
  const std::vector<Registration> registrations = disks::plan_registrations(session.invocation.pool, cluster);
  for (const Registration& registration : registrations) {
    if (mode == Mode::Act && registration.step == Registration::Step::Create) {
      co_await create_volume(session.client(), registration.body);
    } else if (mode == Mode::Act && registration.step == Registration::Step::Reuse) {
      co_await session.client().patch(Volume::kResource, cluster.volumes.named(registration.volume)->meta,
                                      registration.body);
    }
    fmt::print("{}\n", describe(registration, cluster, mode));
  }
  co_return Exit::Done;
}

Task<Exit> pool_list_command(Session& session) {
  Cluster cluster;
  co_await load_storage(session, cluster);
  print_shares(cluster, session.invocation.output);
  co_return Exit::Done;
}

}  // namespace claimkeeper::cli

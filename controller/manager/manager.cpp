#include "controller/manager/manager.hpp"

#include "controller/claims/controller.hpp"
#include "controller/disks/controller.hpp"
#include "controller/manager/caches.hpp"
#include "controller/manager/pods.hpp"
#include "controller/podgc/controller.hpp"
#include "controller/volumes/controller.hpp"

namespace claimkeeper {
namespace {

constexpr MetricName kLeader{"leader_election_master_status", "1 while this process leads, else 0."};
// Far beyond any chain of requests, each of which has a deadline.
constexpr Duration kLongestPieceOfWork = 30min;
constexpr Duration kDrainTimeout = 1s;
constexpr Duration kEventFlushTimeout = 100ms;

}  // namespace

Manager::Manager(Loop& loop, kube::Client& client, Metrics& metrics, ManagerOptions options)
    : options_(std::move(options)),
      events_(loop, client, options_.identity.str()),
      context_{loop,          client,
               metrics,       events_,
               cluster_,      options_.settings,
               options_.mode, [this] { return leading(); }},
      informers_(loop, client) {
  add_caches(informers_, cluster_, options_);
  add_set_cache(informers_, cluster_, options_);
  add_controllers();
  if (options_.elects()) add_election();

  client.set_write_fence([this] {
    if (election_ && !election_->leading()) throw kube::Vetoed("this process does not hold the lease");
  });
  metrics.computed(kLeader, [this] {
    return Metrics::Samples{{{{"name", options_.lease.name.str()}}, leading() ? 1.0 : 0.0}};
  });
}

Manager::~Manager() = default;

void Manager::add_controllers() {
  if (options_.controllers.claims) {
    auto claims = std::make_unique<claims::ClaimController>(context_);
    auto volumes = std::make_unique<volumes::VolumeController>(
        context_, [&claims = *claims](const kube::Claim& claim) { return claims.is_due(claim); });
    claims->on_spared([&volumes = *volumes](const kube::Claim& claim) { volumes.recheck(claim); });
    controllers_.push_back(std::move(claims));
    controllers_.push_back(std::move(volumes));
  }
  if (options_.controllers.podgc) {
    controllers_.push_back(std::make_unique<podgc::PodController>(
        context_, options_.podgc, needed_by_claims(context_.loop, cluster_, options_)));
  }
  if (options_.controllers.disks) {
    informers_.add(disk_caches_.disks, {.namespaces = options_.settings.scope.namespaces});
    informers_.add(disk_caches_.nodes);
    informers_.add(disk_caches_.attachments);
    controllers_.push_back(
        std::make_unique<disks::DiskController>(context_, disk_caches_, options_.mount_history_retention));
  }
}

void Manager::add_election() {
  leaderelection::Election& election =
      election_.emplace(context_.loop, context_.client,
                        leaderelection::Candidacy{options_.lease, options_.identity, options_.timings});
  lease_.subscribe([&election](const Change<kube::Lease>& change) {
    if (change.after) {
      election.changed(*change.after);
    } else {
      election.deleted(*change.before);
    }
  });
}

bool Manager::leading() const {
  return !stopping_ && (!election_ || election_->leading());
}

Task<> Manager::run_until(Task<> stop) {
  bool drained = false;
  {
    TaskGroup running(context_.loop);
    running.spawn(informers_.run(options_.watch_timeout));
    running.spawn(work());
    running.spawn(std::move(stop));
    co_await running.until_fewer_than(3);

    log::info("stopping");
    stopping_ = true;
    drained = co_await finishes_within(context_.loop, kDrainTimeout, context_.client.stop_writing());
    co_await finishes_within(context_.loop, kEventFlushTimeout, events_.flush());
  }
  // A write that is still unanswered may yet be applied, so then the lease must run out instead.
  if (election_ && drained) co_await election_->release();
}

// A replica that cannot fill its caches must not take the lease from one that can.
Task<> Manager::work() {
  co_await informers_.until_synced();
  synced_ = true;
  log::info("caches are synced", {{"claims", std::to_string(cluster_.claims.size())},
                                  {"pods", std::to_string(cluster_.pods.size())},
                                  {"statefulSets", std::to_string(cluster_.sets.size())}});
  TaskGroup working(context_.loop);
  queue_everything();
  for (const auto& controller : controllers_) working.spawn(controller->run());
  if (election_) {
    working.spawn(follow_lease());
    working.spawn(election_->run([this] { queue_everything(); }));
  }
  co_await working.join();
}

// Apart from the other caches: without this watch the election still works, by polling.
Task<> Manager::follow_lease() {
  informers::Informers watch(context_.loop, context_.client);
  watch.add(lease_, {.namespaces = {options_.lease.ns},
                     .lists = informers::Source::Lists::Current,
                     .field_selector = "metadata.name=" + options_.lease.name.str(),
                     .lane = kube::Lane::Election});
  co_await watch.run(options_.watch_timeout);
}

void Manager::queue_everything() {
  for (const auto& controller : controllers_) controller->queue_everything();
}

disks::Admission Manager::admit(const Json& pod, const Symbol& ns) const {
  if (!synced_) return {"claimkeeper is still starting"};
  return disks::admit(pod, ns, options_.settings.scope, cluster_, disk_caches_);
}

std::string Manager::readiness_problem() const {
  const std::string problem = informers_.problem();
  return problem.empty() && election_ ? election_->refusal() : problem;
}

std::string Manager::leadership_problem() const {
  if (election_ && election_->stuck()) return "the leader has neither renewed its lease nor stepped down";
  for (const auto& controller : controllers_) {
    if (leading() && controller->longest_running() > kLongestPieceOfWork) {
      return "a worker of the leader is stuck";
    }
  }
  return "";
}

}  // namespace claimkeeper

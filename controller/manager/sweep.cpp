#include "controller/manager/sweep.hpp"

#include "controller/claims/recorder.hpp"
#include "controller/manager/caches.hpp"
#include "controller/manager/pods.hpp"
#include "informers/worker.hpp"

namespace claimkeeper {
namespace {

using kube::Claim;
using kube::Volume;

constexpr std::size_t kWritesAtOnce = 8;
// For a deleted claim's volume to be released, where that is all that stands before freeing it.
constexpr Duration kReleaseTimeout = 10s;

// The Lease, and its namesakes in other namespaces if nobody said where it is.
Task<std::vector<kube::Lease>> find_leases(kube::Client& client, const ManagerOptions& options) {
  std::vector<kube::Lease> leases;
  if (!options.lease_is_placed) {
    const kube::Collection namesakes{.field_selector = "metadata.name=" + options.lease.name.str()};
    const kube::ObjectHandler take = [&leases](const kube::Value& value) {
      leases.push_back(kube::Lease::decode(value));
    };
    try {
      co_await client.list(kube::Lease::kResource, namesakes, kube::Freshness(), take);
      co_return leases;
    } catch (const kube::ApiError& error) {
      if (!error.forbidden()) throw;
    }
  }
  try {
    std::optional<kube::Lease> lease = co_await client.get<kube::Lease>(options.lease);
    if (lease) leases.push_back(std::move(*lease));
  } catch (const kube::ApiError& error) {
    if (!error.forbidden()) throw;
    log::warn("cannot tell whether a controller is running", {{"error", error.what()}});
  }
  co_return leases;
}

// A sweep sees the Lease once, so unlike a standby it has to go by the timestamps.
Task<> refuse_if_led(Loop& loop, kube::Client& client, const ManagerOptions& options) {
  const std::vector<kube::Lease> leases = co_await find_leases(client, options);
  for (const kube::Lease& lease : leases) {
    if (lease.spec.holder.empty() || loop.wall_now() >= lease.spec.renewed + lease.spec.duration) continue;
    throw std::runtime_error(
        fmt::format("a running controller, {}, holds the lease {}: it does this work already",
                    lease.spec.holder, lease.meta.key().str()));
  }
}

class Sweep {
 public:
  Sweep(Loop& loop, kube::Client& client, Metrics& metrics, const ManagerOptions& options,
        SweepObserver& observer)
      : options_(options),
        observer_(observer),
        events_(loop, client, options.identity.str()),
        context_{loop,     client,           metrics,      events_,
                 cluster_, options.settings, options.mode, [] { return true; }},
        judge_(loop, options.settings),
        recorder_(context_, judge_),
        reaper_(context_, judge_, volumes::Steward::Volumes::ListedOnce),
        steward_(context_) {}

  Task<> run() {
    co_await load_cluster(context_.loop, context_.client, cluster_, options_);
    // Pods first: a finished one pins its claims.
    if (options_.controllers.podgc) co_await sweep_pods();
    if (options_.controllers.claims) {
      co_await sweep_claims();
      co_await sweep_volumes();
    }
    co_await events_.flush();
  }

 private:
  Task<> sweep_pods() {
    const podgc::Collector::Report report = [this](const podgc::Outcome& outcome) {
      if (outcome.kind == podgc::Outcome::Kind::Failed) observer_.failed(outcome.error);
      if (outcome.kind != podgc::Outcome::Kind::Deleted) return;
      observer_.deleted(outcome.victim);
      if (!context_.dry_run()) forget_collected(cluster_, outcome.victim);
    };
    podgc::Collector collector(context_, options_.podgc);
    co_await collector.collect(pods_to_collect(context_.loop, cluster_, options_), report);
  }

  Task<> sweep_claims() {
    std::map<Symbol, std::set<Key>> due;
    TaskGroup writes(context_.loop);
    const std::vector<Ptr<Claim>> all(cluster_.claims.begin(), cluster_.claims.end());
    for (const Ptr<Claim>& claim : all) {
      claims::Verdict verdict = judge_.verdict(*claim, cluster_);
      if (verdict.action() == claims::Action::Delete) {
        due[claim->meta.ns].insert(claim->meta.key());
        continue;
      }
      co_await writes.until_fewer_than(kWritesAtOnce);
      writes.spawn(reporting(leave(claim, std::move(verdict))));
    }
    co_await writes.join();
    for (auto& [ns, keys] : due) co_await reporting(reap(ns, std::move(keys)));
  }

  Task<> leave(Ptr<Claim> claim, claims::Verdict verdict) {
    observer_.left(*claim, verdict);
    if (verdict.reason == claims::Reason::InvalidPolicy || verdict.reason == claims::Reason::UndoFailed) {
      recorder_.warn(*claim, verdict);
    }
    // The sets were read after the claims, so they need no confirming.
    if (verdict.new_record) co_await recorder_.write(claim, verdict);
  }

  Task<> reap(Symbol ns, std::set<Key> due) {
    using Kind = claims::Outcome::Kind;
    std::vector<claims::Outcome> spared;
    const claims::Reaper::Report report = [&](const claims::Outcome& outcome) {
      if (outcome.kind == Kind::NotReached) return;
      due.erase(outcome.claim->meta.key());
      if (outcome.note) {
        noted_[outcome.claim->volume] =
            outcome.kind == Kind::Deleted && outcome.note->expires == outcome.note->noted;
      }
      if (outcome.kind == Kind::Failed || outcome.verdict.reason == claims::Reason::UndoFailed) {
        observer_.failed(outcome.error);
      }
      if (outcome.kind == Kind::Deleted) {
        deleted_.insert(outcome.claim->meta.uid);
        observer_.deleted(outcome);
      } else if (outcome.kind != Kind::Failed) {
        spared.push_back(outcome);
      }
    };
    for (int fruitless = 0; !due.empty();) {
      const std::size_t before = due.size();
      std::vector<Key> keys(due.begin(), due.end());
      co_await reaper_.round(ns, std::move(keys), report);
      fruitless = due.size() < before ? 0 : fruitless + 1;
      if (fruitless == 3) throw claims::too_slow(ns);
    }
    for (const claims::Outcome& outcome : spared) co_await reporting(leave(outcome.claim, outcome.verdict));
  }

  Task<> sweep_volumes() {
    for (const auto& [name, frees_at_once] : noted_) {
      if (!context_.dry_run()) co_await reporting(refresh(name, frees_at_once));
    }
    const std::vector<Ptr<Volume>> all(cluster_.volumes.begin(), cluster_.volumes.end());
    for (const Ptr<Volume>& volume : all) co_await reporting(settle(volume));
  }

  Task<> refresh(Symbol name, bool await_release) {
    if (!release_deadline_) release_deadline_ = context_.loop.now() + kReleaseTimeout;
    while (true) {
      const std::optional<Volume> volume = co_await context_.client.get<Volume>(cluster_key(name));
      if (!volume) co_return;
      cluster_.volumes.put(*volume);
      if (!await_release || volume->phase != kube::VolumePhase::Bound ||
          context_.loop.now() > release_deadline_) {
        co_return;
      }
      co_await context_.loop.sleep(100ms);
    }
  }

  Task<> settle(Ptr<Volume> volume) {
    const volumes::Verdict verdict =
        volumes::decide(*volume, cluster_, options_.settings.scope, context_.loop.wall_now());
    const volumes::Steward::IsDue is_due = [this](const Claim& claim) {
      return deleted_.contains(claim.meta.uid);
    };
    const bool settled = co_await steward_.settle(volume, verdict, is_due);
    if (settled) observer_.settled(*volume, verdict);
  }

  // An object that changed under the sweep is left for the next one.
  Task<> reporting(Task<> step) {
    try {
      co_await step;
    } catch (const std::runtime_error& error) {
      if (!informers::is_outdated(error)) observer_.failed(error.what());
    }
  }

  const ManagerOptions& options_;
  SweepObserver& observer_;
  Cluster cluster_;
  Events events_;
  Context context_;
  claims::Judge judge_;
  claims::Recorder recorder_;
  claims::Reaper reaper_;
  volumes::Steward steward_;
  std::set<kube::Uid> deleted_;
  // Volumes that this sweep noted, and whether each is to be freed as soon as it is released.
  std::map<Symbol, bool> noted_;
  std::optional<MonoTime> release_deadline_;
};

}  // namespace

Task<> sweep(Loop& loop, kube::Client& client, Metrics& metrics, const ManagerOptions& options,
             SweepObserver& observer) {
  if (options.elects()) co_await refuse_if_led(loop, client, options);
  Sweep pass(loop, client, metrics, options, observer);
  co_await pass.run();
}

}  // namespace claimkeeper

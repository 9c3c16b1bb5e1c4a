#include "controller/cli/plan.hpp"

#include "controller/cli/commands.hpp"
#include "controller/manager/caches.hpp"
#include "controller/manager/pods.hpp"

namespace claimkeeper::cli {
namespace {

void plan_claims(Plan& plan, const Survey& survey, Loop& loop, const Settings& settings) {
  claims::Judge judge(loop, settings);
  for (const Ptr<kube::Claim>& claim : survey.cluster.claims) {
    const ClaimRow& row = plan.claims.emplace_back(survey.judge(claim, judge, settings));
    if (row.verdict.action() == claims::Action::Delete) judge.budget().spend(loop.now());
  }
  for (const Ptr<kube::Volume>& volume : survey.cluster.volumes) {
    volumes::Verdict verdict = volumes::decide(*volume, survey.cluster, settings.scope, plan.now);
    if (verdict.idle()) plan.volumes.push_back({volume, std::move(verdict)});
  }
}

}  // namespace

Task<> Survey::load(Session& session, ManagerOptions options) {
  co_await load_cluster(session.loop, session.client(), cluster, options);
  if (!options.controllers.claims) co_return;

  std::vector<Symbol> namespaces = options.settings.scope.namespaces;
  if (namespaces.empty()) namespaces.emplace_back();
  for (const Symbol& ns : namespaces) co_await references.load(session.loop, session.client(), ns);
  for (const auto& set : cluster.sets) references.add(*set);
  for (const auto& claim : cluster.claims) references.add(*claim);
}

ClaimRow Survey::judge(const Ptr<kube::Claim>& claim, const claims::Judge& judge,
                       const Settings& settings) const {
  ClaimRow row{claim, judge.verdict(*claim, cluster, &references)};
  if (row.verdict.reason == claims::Reason::GracePeriod) {
    claims::Snapshot later = judge.snapshot(*claim, cluster, &references);
    later.budget_returns.reset();
    if (row.verdict.new_record) {
      later.sightings.unwritten_record = Symbol(row.verdict.new_record->serialize());
    }
    row.after_grace = claims::decide(later, settings, row.verdict.delete_after.value());
  }
  return row;
}

Task<Exit> plan_command(Session& session) {
  const ManagerOptions& options = session.options();
  Survey survey;
  co_await survey.load(session, options);

  Plan plan{.now = session.loop.wall_now()};
  if (options.controllers.podgc) plan.pods = pods_to_collect(session.loop, survey.cluster, options);
  for (const podgc::Victim& victim : plan.pods) forget_collected(survey.cluster, victim);
  if (options.controllers.claims) plan_claims(plan, survey, session.loop, options.settings);
  plan.now = session.loop.wall_now();
  if (session.invocation.output == Output::Json) {
    print_json(plan, session.invocation);
  } else {
    print_tables(plan, session.invocation);
  }
  co_return Exit::Done;
}

}  // namespace claimkeeper::cli

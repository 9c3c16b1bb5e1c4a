#include "controller/claims/naming.hpp"
#include "controller/claims/terms.hpp"
#include "controller/cli/advice.hpp"
#include "controller/cli/commands.hpp"
#include "controller/cli/plan.hpp"
#include "controller/cli/table.hpp"
#include "kube/base/text.hpp"

namespace claimkeeper::cli {
namespace {

using claims::Party;
using claims::Snapshot;

void print_line(std::string_view label, std::string_view text) {
  fmt::print("{:<12}{}\n", label, printable(text));
}

void print_verdict(const ClaimRow& row, WallTime now) {
  const auto sentence = [](const claims::Verdict& verdict) {
    return fmt::format("{} ({}). {}", to_string(verdict.action()), to_string(verdict.reason),
                       verdict.message);
  };
  const kube::Claim& claim = *row.claim;
  print_line("Claim:",
             fmt::format("{} ({}, class {}, volume {})", claim.meta.key().str(), format_size(claim.bytes()),
                         claim.storage_class.empty() ? "none" : claim.storage_class.view(),
                         claim.volume.empty() ? "none" : claim.volume.view()));
  print_line("Verdict:", sentence(row.verdict));
  if (row.verdict.action() == claims::Action::Wait) {
    const WallTime due = row.verdict.delete_after.value();
    const bool started = row.verdict.stored_record && row.verdict.stored_record->dangling_since;
    print_line("Due:", fmt::format("{} (in {}){}", format_rfc3339(due), format_time_left(due - now),
                                   started ? "" : ", if a controller or a sweep starts the clock now"));
  }
  if (row.after_grace) print_line("Then:", sentence(*row.after_grace));
}

std::string describe(const Party& party, const kube::Claim& claim) {
  if (party.recorded.name.empty()) return "Its StatefulSet was deleted before any record was written.";
  if (party.set == nullptr) {
    return fmt::format("StatefulSet {} named it, and has been deleted{}.", party.recorded.name,
                       party.recorded.orphaned ? " with --cascade=orphan" : "");
  }
  if (party.set->meta.deleting) {
    return fmt::format("StatefulSet {} names it, and is being deleted.", party.recorded.name);
  }
  return fmt::format("StatefulSet {} names it, has {} from ordinal {}, and {} it.", party.recorded.name,
                     count_of(static_cast<std::size_t>(party.set->replicas), "replica"),
                     party.set->first_ordinal, claims::wants(*party.set, claim) ? "wants" : "does not want");
}

std::string_view describe(claims::Evidence evidence) {
  switch (evidence) {
    case claims::Evidence::SetLabels: return "It carries the selector labels of a set that names it.";
    case claims::Evidence::Record: return "Its record names the set that made it.";
    case claims::Evidence::Marker: return "It has the marker of a StatefulSet's claim.";
    case claims::Evidence::None: break;
  }
  return "It has no set's selector labels, no record of a set and no marker.";
}

void print_evidence(const Snapshot& snapshot, const claims::Attribution& owner, const claims::Terms& terms) {
  const auto item = [](std::string_view text) { fmt::print("  {}\n", printable(text)); };
  fmt::print("\nEvidence:\n");
  for (const Party& party : terms.parties) item(describe(party, *snapshot.claim));
  if (terms.parties.empty()) item("No StatefulSet names it.");
  item(describe(owner.evidence));
  if (owner.stored) {
    item(fmt::format("Its record says that {}{}.",
                     owner.stored->wanted ? "a set has wanted it" : "no set was seen to want it",
                     owner.stored->dangling_since
                         ? ", and that it has dangled since " + format_rfc3339(*owner.stored->dangling_since)
                         : ""));
  }
  if (!owner.import_sign.empty()) item(fmt::format("It looks imported: {}.", owner.import_sign));
  if (owner.orphan != nullptr) item(fmt::format("Pod {} lives on with no owner.", owner.orphan->meta.name));
  for (const kube::Pod* pod : snapshot.users) item(fmt::format("Pod {} names it.", pod->meta.name));
  if (snapshot.users.empty()) item("No pod names it.");
  if (snapshot.referrer) item(fmt::format("{} refers to it.", snapshot.referrer->str()));
  if (snapshot.volume_snapshot) item(fmt::format("{} was taken from it.", snapshot.volume_snapshot->str()));
}

void print_policy(const claims::Terms& terms, const Party& party, const Settings& settings) {
  const auto source = [](const claims::Subject& subject, std::string_view fallback) {
    return subject.kind.empty() ? std::string(fallback) : subject.str();
  };
  Table table({"KEY", "VALUE", "FROM"});
  for (const claims::Question& question : claims::kQuestions) {
    const auto choice = terms.choice(question, party);
    table.add({std::string(question.key), std::string(to_string(choice.value)),
               source(choice.source, "the default")});
  }
  const auto grace = terms.grace_period(party, settings);
  table.add({std::string(keys::kGracePeriod), format_duration(grace.value),
             source(grace.source, "--grace-period")});
  const auto undo = terms.undo_window(settings);
  table.add(
      {std::string(keys::kUndoWindow), format_duration(undo.value), source(undo.source, "--undo-window")});
  fmt::print(
      "\nPolicy{}:\n{}",
      terms.parties.size() > 1 && !party.recorded.name.empty() ? " under " + party.subject().str() : "",
      table.render(3, "  "));
}

[[noreturn]] void no_such_claim(const Key& key, const Survey& survey, const Session& session) {
  std::string hint;
  for (const Ptr<kube::Volume>& volume : survey.cluster.volumes) {
    const auto verdict =
        volumes::decide(*volume, survey.cluster, session.options().settings.scope, session.loop.wall_now());
    if (verdict.restorable && verdict.note.value().claim.key() == key) {
      hint += fmt::format("\nVolume {} still has its data. {}\n  {} {} --volume {}", volume->meta.name,
                          verdict.message, session.command_line("claimkeeper restore"), shell_word(key.str()),
                          shell_word(volume->meta.name));
    }
  }
  throw std::runtime_error(fmt::format("claim {} does not exist{}", key.str(), hint));
}

}  // namespace

Task<Exit> explain_command(Session& session) {
  const Key key = session.invocation.restore.claim;
  const Settings& settings = session.options().settings;
  const ManagerOptions reading = session.options_for(key.ns);
  Survey survey;
  co_await survey.load(session, reading);
  const Ptr<kube::Claim> claim = survey.cluster.claims.find(key);
  if (!claim) no_such_claim(key, survey, session);

  const claims::Judge judge(session.loop, settings);
  const ClaimRow row = survey.judge(claim, judge, settings);
  const Snapshot snapshot = judge.snapshot(*claim, survey.cluster, &survey.references);
  const claims::Attribution owner = claims::attribute(snapshot);
  const claims::Terms terms = claims::Terms::of(snapshot, owner);

  print_verdict(row, session.loop.wall_now());
  print_evidence(snapshot, owner, terms);
  for (const Party& party : terms.parties) print_policy(terms, party, settings);
  if (terms.parties.empty()) print_policy(terms, {}, settings);
  for (const Advice& advice : advise(snapshot, row.verdict, {session.command_line("kubectl"), key.ns})) {
    fmt::print("\n{}{}\n", advice.goal, advice.commands.empty() ? "." : ":");
    for (const std::string& command : advice.commands) fmt::print("  {}\n", command);
  }
  co_return Exit::Done;
}

}  // namespace claimkeeper::cli

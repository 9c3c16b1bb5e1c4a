#include "controller/claims/recorder.hpp"

#include "controller/common/keys.hpp"
#include "informers/worker.hpp"

namespace claimkeeper::claims {
namespace {

using kube::Claim;
using kube::StatefulSet;

bool takes_news_from_sets(const Verdict& verdict) {
  if (!verdict.stored_record || !verdict.new_record) return verdict.new_record.has_value();
  const Record& before = *verdict.stored_record;
  const Record& after = *verdict.new_record;
  return before.sets != after.sets || before.wanted != after.wanted ||
         (before.taken_over && !after.taken_over);
}

std::optional<WallTime> clock_of(const std::optional<Record>& record) {
  return record ? record->dangling_since : std::nullopt;
}

}  // namespace

bool same_facts(StatefulSet a, const StatefulSet& b) {
  a.meta.version = b.meta.version;
  return a == b;
}

Task<> Recorder::confirm_sets(Ptr<Claim> claim, Verdict verdict) {
  if (context_.dry_run() || !takes_news_from_sets(verdict)) co_return;
  std::vector<StatefulSet> cached;
  for (const StatefulSet* set : Snapshot::of(*claim, context_.cluster).sets) cached.push_back(*set);
  for (const StatefulSet& set : cached) co_await confirm(set);
}

Task<> Recorder::confirm(StatefulSet cached) {
  const Key key = cached.meta.key();
  const MonoTime now = context_.loop.now();
  std::erase_if(confirmations_,
                [now](const auto& each) { return now > each.second.read_at + kLiveReadLifetime; });
  if (const auto known = confirmations_.find(key);
      known != confirmations_.end() && same_facts(cached, known->second.set)) {
    co_return;
  }

  const std::uint64_t arrivals = arrivals_;
  const std::optional<StatefulSet> live = co_await context_.client.get<StatefulSet>(key);
  if (!live || !same_facts(cached, *live)) {
    throw informers::CacheBehind(fmt::format("StatefulSet {} has changed", key.str()));
  }
  if (arrivals == arrivals_) confirmations_[key] = {*live, context_.loop.now()};
}

void Recorder::forget_confirmations() {
  confirmations_.clear();
  ++arrivals_;
}

Task<> Recorder::write(Ptr<Claim> claim, Verdict verdict) {
  const std::string text = verdict.new_record.value().serialize();
  if (context_.dry_run()) {
    judge_.sightings(claim->meta.key()) = {.unwritten_record = Symbol(text)};
  } else {
    co_await context_.client.patch(Claim::kResource, claim->meta, annotation_patch(keys::kRecord, text));
  }

  const auto before = clock_of(verdict.stored_record);
  const auto after = clock_of(verdict.new_record);
  if (verdict.reason == Reason::GracePeriod && before != after) {
    const std::string note =
        fmt::format("{} It will be deleted after {} unless it is wanted again or labelled {}=true.",
                    verdict.message, format_rfc3339(verdict.delete_after.value()), keys::kKeep);
    context_.announce(Claim::kResource, claim->meta, "scheduled deletion",
                      {Event::Type::Normal, "DeletionScheduled", "Schedule", note});
  } else if (before && !after) {
    context_.announce(Claim::kResource, claim->meta, "cancelled deletion",
                      {Event::Type::Normal, "DeletionCancelled", "Cancel",
                       fmt::format("{}: {}", to_string(verdict.reason), verdict.message)});
  }
}

void Recorder::warn(const Claim& claim, const Verdict& verdict) const {
  context_.announce(Claim::kResource, claim.meta, "keeping claim",
                    {Event::Type::Warning, to_string(verdict.reason), "Keep", verdict.message});
}

}  // namespace claimkeeper::claims

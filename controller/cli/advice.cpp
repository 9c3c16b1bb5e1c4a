#include "controller/cli/advice.hpp"

#include <algorithm>

#include "controller/claims/naming.hpp"
#include "controller/claims/terms.hpp"
#include "kube/base/text.hpp"

namespace claimkeeper::cli {
namespace {

using claims::Reason;
using claims::Snapshot;
using claims::Subject;
using claims::Verdict;

const kube::StatefulSet* set_named(const Snapshot& snapshot, const Subject& subject) {
  for (const kube::StatefulSet* set : snapshot.sets) {
    if (subject.kind == kube::StatefulSet::kResource.kind && set->meta.name == subject.name) return set;
  }
  return nullptr;
}

// Null for a set that lives on only in the record.
const kube::ObjectMeta* meta_of(const Snapshot& snapshot, const Subject& subject) {
  if (subject.kind == kube::Claim::kResource.kind) return &snapshot.claim->meta;
  if (subject.kind == kube::StorageClass::kResource.kind) return &snapshot.storage_class->meta;
  if (subject.kind == kube::Namespace::kResource.kind) return &snapshot.ns->meta;
  if (subject.kind == kube::Volume::kResource.kind) return &snapshot.volume->meta;
  const kube::StatefulSet* set = set_named(snapshot, subject);
  return set != nullptr ? &set->meta : nullptr;
}

class Adviser {
 public:
  Adviser(const Snapshot& snapshot, const Verdict& verdict, const Kubectl& kubectl)
      : snapshot_(snapshot), verdict_(verdict), kubectl_(kubectl), claim_(Subject::of(*snapshot.claim)) {}

  std::vector<Advice> advise() const {
    switch (verdict_.reason) {
      case Reason::OutOfScope: return out_of_scope();
      case Reason::Terminating: return terminating();
      case Reason::Wanted: return {wanted()};
      case Reason::InUse:
        return {{"To release it, delete the pod, if nothing will make it again",
                 {kubectl_("delete", verdict_.cause)}}};
      case Reason::Protected: return {remove_key("To lift the protection")};
      case Reason::Paused: return {remove_key("To end the pause, for every claim that it covers")};
      case Reason::InvalidPolicy: return {remove_key("To remove the key (or else correct it)")};
      case Reason::PolicyRetain:
      case Reason::HasSnapshots: return {allow_deletion()};
      case Reason::Unattributed: return unattributed();
      case Reason::PodsRemain:
        return {{"To see what it waits for", {kubectl_("describe", verdict_.cause)}}, keep()};
      case Reason::Referenced:
        return {{"To release it, take it out of what names it", {kubectl_("edit", verdict_.cause)}}, keep()};
      case Reason::GracePeriod: return {keep(), hasten()};
      default: return {claims::is_scheduled(verdict_.reason) ? keep() : by_hand()};
    }
  }

 private:
  Advice keep() const { return {"To keep it", {kubectl_.set(claim_, keys::kKeep, "true")}}; }
  Advice hasten() const {
    return {verdict_.undo_window == Duration::zero() ? "To have it deleted at once, with no undo"
                                                     : "To have it deleted at once",
            {kubectl_.set(claim_, keys::kGracePeriod, "0")}};
  }
  // OutOfScope and ClassMissing come before Wanted and InUse, so such a claim may well be needed.
  Advice by_hand() const {
    const auto wants_it = [this](const auto* set) { return claims::wants(*set, *snapshot_.claim); };
    if (!snapshot_.users.empty() || std::any_of(snapshot_.sets.begin(), snapshot_.sets.end(), wants_it)) {
      return {"claimkeeper will not delete it, and a pod or a StatefulSet still needs it"};
    }
    if (snapshot_.claim->meta.labels.contains(keys::kDisk)) {
      return {"It goes when its PersistentDisk is deleted"};
    }
    return {"claimkeeper will not delete it. To do so yourself, with no undo", {kubectl_("delete", claim_)}};
  }

  std::vector<Advice> out_of_scope() const {
    if (!verdict_.has_other_provisioner()) return {by_hand()};
    return {{fmt::format("To bring it into scope, add {} to --provisioners (in the chart: provisioners)",
                         snapshot_.storage_class->provisioner)},
            by_hand()};
  }

  std::vector<Advice> terminating() const {
    if (verdict_.cause.kind.empty()) return {{"To see what it waits for", {kubectl_("describe", claim_)}}};
    return {{"To let it go, delete the pod", {kubectl_("delete", verdict_.cause)}}};
  }

  Advice wanted() const {
    const kube::StatefulSet& set = *set_named(snapshot_, verdict_.cause);
    const std::int64_t ordinal = claims::split_ordinal(claim_.name).value().ordinal;
    return {"It would dangle, with every higher ordinal, after",
            {kubectl_.scale(set, ordinal - set.first_ordinal)}};
  }

  Advice remove_key(std::string goal) const {
    const kube::ObjectMeta* holder = meta_of(snapshot_, verdict_.cause);
    return holder == nullptr ? by_hand()
                             : Advice{std::move(goal), kubectl_.unset(verdict_.cause, *holder, verdict_.key)};
  }

  // On the claim, which is the narrowest, unless a set's `retain` would overrule that.
  Advice allow_deletion() const {
    if (verdict_.cause.kind == claims::kDeletedSet) return by_hand();
    if (set_named(snapshot_, verdict_.cause) == nullptr) {
      return {"To have it deleted", {kubectl_.set(claim_, verdict_.key, "delete")}};
    }
    Advice advice{"To have it deleted, and the set's other claims like it",
                  {kubectl_.set(verdict_.cause, verdict_.key, "delete")}};
    const Policy own = Policy::read(Level::Claim, snapshot_.claim->meta);
    for (const claims::Question& question : claims::kQuestions) {
      if (question.key == verdict_.key && own.*question.answer == Choice::Retain) {
        advice.commands.push_back(kubectl_.set(claim_, verdict_.key, "delete"));
      }
    }
    return advice;
  }

  std::vector<Advice> unattributed() const {
    if (!claims::split_ordinal(claim_.name)) return {by_hand()};
    return {{"To vouch that a StatefulSet made it, so that it goes once no set holds on to it",
             {kubectl_.set(claim_, keys::kWhenDeleted, "delete")}}};
  }

  const Snapshot& snapshot_;
  const Verdict& verdict_;
  const Kubectl& kubectl_;
  Subject claim_;
};

}  // namespace

std::string Kubectl::operator()(std::string_view verb, const Subject& object, std::string_view rest) const {
  const bool cluster_scoped = object.kind == kube::Volume::kResource.kind ||
                              object.kind == kube::StorageClass::kResource.kind ||
                              object.kind == kube::Namespace::kResource.kind;
  const std::string kind = object.kind == kube::Claim::kResource.kind ? "pvc" : to_lower(object.kind);
  const std::string scope = cluster_scoped ? "" : " -n " + shell_word(ns_);
  return std::string(
      trim(fmt::format("{}{} {} {} {} {}", program_, scope, verb, kind, shell_word(object.name), rest)));
}

std::string Kubectl::set(const Subject& object, std::string_view key, std::string_view value) const {
  return (*this)("label", object, shell_word(fmt::format("{}={}", key, value)) + " --overwrite");
}

std::vector<std::string> Kubectl::unset(const Subject& object, const kube::ObjectMeta& meta,
                                        std::string_view key) const {
  const std::string removal = shell_word(fmt::format("{}-", key));
  std::vector<std::string> commands;
  if (meta.labels.contains(key)) commands.push_back((*this)("label", object, removal));
  if (meta.annotations.contains(key)) commands.push_back((*this)("annotate", object, removal));
  return commands;
}

std::string Kubectl::scale(const kube::StatefulSet& set, std::int64_t replicas) const {
  return (*this)("scale", Subject::of(set), fmt::format("--replicas={}", replicas));
}

std::vector<Advice> advise(const Snapshot& snapshot, const Verdict& verdict, const Kubectl& kubectl) {
  return Adviser(snapshot, verdict, kubectl).advise();
}

}  // namespace claimkeeper::cli

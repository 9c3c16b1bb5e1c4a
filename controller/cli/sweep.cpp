#include "controller/manager/sweep.hpp"

#include "controller/cli/amount.hpp"
#include "controller/cli/commands.hpp"

namespace claimkeeper::cli {
namespace {

class Printer final : public SweepObserver {
 public:
  explicit Printer(const ManagerOptions& options) : options_(options) {}

  void deleted(const claims::Outcome& outcome) override {
    deleted_.add(outcome.claim->bytes());
    line(did("deleted", "would delete"), *outcome.claim, outcome.verdict, "");
    if (const std::string undo = claims::restore_command(outcome); !undo.empty()) {
      fmt::print("  to undo: {}\n", undo);
    }
  }

  void left(const kube::Claim& claim, const claims::Verdict& verdict) override {
    if (verdict.action() == claims::Action::Wait) {
      waiting_.add(claim.bytes());
      line("waiting", claim, verdict,
           " Due at " +
               format_rfc3339(std::chrono::ceil<std::chrono::seconds>(verdict.delete_after.value())) + ".");
    } else if (verdict.action() == claims::Action::Delete) {
      waiting_.add(claim.bytes());
      fmt::print("skipped claim {}: it changed during the sweep\n", claim.meta.key().str());
    } else if (verdict.has_other_provisioner()) {
      ++out_of_scope_;
    } else if (claims::dangles(verdict.reason)) {
      kept_.add(claim.bytes());
      const bool surprising =
          claims::is_scheduled(verdict.reason) || verdict.reason == claims::Reason::InvalidPolicy;
      if (surprising) line("kept", claim, verdict, "");
    }
  }

  void settled(const kube::Volume& volume, const volumes::Verdict& verdict) override {
    fmt::print("{} volume {} to {}: {}\n", did("set", "would set"), volume.meta.name,
               to_string(verdict.policy), verdict.message);
  }

  void deleted(const podgc::Victim& victim) override {
    ++pods_;
    fmt::print("{} pod {}: {}\n", did("deleted", "would delete"), victim.pod->meta.key().str(),
               victim.message(options_.podgc));
  }

  void failed(std::string_view error) override {
    ++failures_;
    log::error("failed", {{"error", error}});
  }

  Exit finish() const {
    if (options_.controllers.podgc) {
      fmt::print("{} {}.\n", did("Deleted", "Would delete"), count_of(pods_, "terminated pod"));
    }
    if (options_.controllers.claims) {
      fmt::print("{} {}. Waiting: {}. Dangling but kept: {}.\n", did("Deleted", "Would delete"),
                 deleted_.of("claim"), waiting_.of("claim"), kept_.of("claim"));
    }
    if (waiting_.count > 0) fmt::print("A later sweep deletes the waiting claims once they are due.\n");
    if (kept_.count > 0) fmt::print("\"claimkeeper plan\" says why each claim is kept.\n");
    if (out_of_scope_ > 0)
      fmt::print("Out of scope: {} (--provisioners '*' widens the scope).\n",
                 count_of(out_of_scope_, "claim"));
    if (failures_ > 0) {
      throw std::runtime_error(fmt::format("the sweep had {}: see above", count_of(failures_, "failure")));
    }
    return Exit::Done;
  }

 private:
  std::string_view did(std::string_view really, std::string_view in_a_dry_run) const {
    return options_.mode == Mode::Act ? really : in_a_dry_run;
  }

  static void line(std::string_view verb, const kube::Claim& claim, const claims::Verdict& verdict,
                   std::string_view more) {
    fmt::print("{} claim {} ({}, {}): {}{}\n", verb, claim.meta.key().str(), format_size(claim.bytes()),
               to_string(verdict.reason), printable(verdict.message), more);
  }

  const ManagerOptions& options_;
  Amount deleted_;
  Amount waiting_;
  Amount kept_;
  std::size_t out_of_scope_ = 0;
  std::size_t pods_ = 0;
  std::size_t failures_ = 0;
};

}  // namespace

Task<Exit> sweep_command(Session& session) {
  Printer printer(session.options());
  co_await sweep(session.loop, session.client(), session.metrics, session.options(), printer);
  co_return printer.finish();
}

}  // namespace claimkeeper::cli

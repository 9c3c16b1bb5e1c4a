#pragma once

#include "test/sim/biography.hpp"
#include "test/sim/request.hpp"

namespace claimkeeper::sim {

// Holds claimkeeper to its promises. It knows the true history and what crossed the network, and nothing of
// the product's code.
class Oracle {
 public:
  Oracle(Scheduler& scheduler, History& history, const Scenario& scenario);

  Sight& sight() { return sight_; }

  void on_send(const Request& request);
  // Each just before the write takes effect.
  void on_create(const Request& request, const Object& object);
  void on_update(const Request& request, const Object& before, const Object& after);
  void on_delete(const Request& request, const Object& object);

  // If the present state counts as seen, marks it and checks what must hold in such a state.
  bool look();
  // Faults, users and every timer have had their time. From here on only the Lease may be written.
  void expect_settled();

 private:
  void require(bool kept, std::string_view deed, const Object& object, std::string_view objection);
  // What the live check before this request may have shown. Empty if there was none.
  std::vector<State> live_views(const Request& request, const std::string& ns) const;
  void note_lease(const Request& request, const Object& lease);
  void check_claim_write(const Object& before, const Object& after);
  void check_record(const Object& claim);
  void check_volume_write(const Request& request, const Object& before, const Object& after);
  void check_expiry(const Request& request, const Object& before, const Object& after);
  void check_restore(const Object& before, const Object& after);
  void check_not_freed_early(const Object& volume);
  void check_settled(const Object& volume);
  Reclaim original_policy(const Object& volume) const;
  Reclaim final_policy(const Object& volume) const;

  Scheduler& scheduler_;
  const History& history_;
  const Scenario& scenario_;
  Sight sight_;
  bool settled_ = false;

  std::string holder_;
  Time renewal_sent_{};
  // By the UID of each claim that claimkeeper deleted.
  std::map<std::string, Time> deleted_;
  // By the UIDs of a claim and a set: how new the set's state in the record is, at least.
  std::map<std::pair<std::string, std::string>, Version> recorded_;
};

}  // namespace claimkeeper::sim

#pragma once

#include "test/sim/fleet.hpp"

namespace claimkeeper::sim {

// The people and tools that use the cluster.
class User {
 public:
  User(Scheduler& scheduler, History& history, const Scenario& scenario, Fleet& fleet);

  void install();
  void act();
  // Does something to the claim or volume that claimkeeper is at work on, while the request is under way.
  void race(const Request& request);

 private:
  // Null if there is none.
  const Object* any(Kind kind);
  const std::string& any_namespace();
  std::string any_claim_name();
  void relabel(Strings& labels);
  void toggle(const Object* object, const char* key);

  void create_set();
  void scale();
  void shift_ordinals();
  void delete_set();
  void recreate_set();
  void change_policy();
  void toggle_keep();
  void toggle_pause();
  void toggle_foreign_pod();
  void toggle_reference();
  void delete_pod();
  void delete_claim();
  void seed_claim();
  void copy_claim();
  void restore();

  void want_again(const Object& claim);
  void start_foreign_pod(const std::string& ns, const std::string& claim);
  void restore(const Object& volume);
  void maybe_restore_at_expiry(const Change& change);

  struct Habit {
    const char* name;
    int weight;
    void (User::*act)();
  };

  Scheduler& scheduler_;
  Random& random_;
  History& history_;
  const Scenario& scenario_;
  Fleet& fleet_;
  // Each as often as its weight.
  std::vector<Habit> habits_;
};

}  // namespace claimkeeper::sim

#pragma once

#include <memory>
#include <optional>

#include "controller/claims/reason.hpp"
#include "kube/base/metrics.hpp"
#include "kube/objects/storage.hpp"

namespace claimkeeper::claims {

// The latest reason for every claim, and the gauges that add them up.
class Tally {
 public:
  explicit Tally(Metrics& metrics);
  ~Tally();

  void set(const kube::Claim& claim, Reason reason);
  void erase(const kube::Key& claim);
  // Empty until the claim has been judged.
  std::optional<Reason> reason_for(const kube::Key& claim) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace claimkeeper::claims

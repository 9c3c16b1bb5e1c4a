#pragma once

#include "test/sim/history.hpp"

namespace claimkeeper::sim {

// What a leader must have seen. A state counts as seen once it has stood for a second with no fault at work.
// Of the states between two such, a leader may have seen any or none.
class Sight {
 public:
  struct Mark {
    Version version;
    Time time;
    // No fault since the mark before, so its watches showed it every change.
    bool unbroken;
  };

  Sight(const Scheduler& scheduler, const History& history) : scheduler_(scheduler), history_(history) {}

  void disturb() { disturbed_ = broken_ = true; }
  // Every fault is over, and so is every back-off that it caused.
  void recover() { disturbed_ = false; }
  bool disturbed() const { return disturbed_; }
  void served_stale(Version version) { stale_.emplace_back(history_.version(), version); }

  // Marks the present state, if it counts as seen.
  bool look() {
    if (disturbed_ || scheduler_.now() - history_.last_change() < 1s) return false;
    marks_.push_back({history_.version(), scheduler_.now(), !std::exchange(broken_, false)});
    return true;
  }

  const std::vector<Mark>& marks() const { return marks_; }

  bool saw_change(Version version) const {
    const auto next = std::find_if(marks_.begin(), marks_.end(),
                                   [version](const Mark& mark) { return mark.version >= version; });
    return next == marks_.end() ? !broken_ : next->unbroken;
  }

  // The oldest state that any cache can have shown since `version`.
  Version horizon(Version version) const {
    Version seen = 0;
    for (const Mark& mark : marks_) {
      if (mark.version <= version) seen = mark.version;
    }
    Version oldest = seen;
    for (const auto& [when, shown] : stale_) {
      if (when >= seen) oldest = std::min(oldest, shown);
    }
    return oldest;
  }

 private:
  const Scheduler& scheduler_;
  const History& history_;
  // The first start is like a fault: nobody leads yet.
  bool disturbed_ = true;
  bool broken_ = true;
  std::vector<Mark> marks_;
  std::vector<std::pair<Version, Version>> stale_;
};

}  // namespace claimkeeper::sim

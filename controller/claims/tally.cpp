#include "controller/claims/tally.hpp"

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>

namespace claimkeeper::claims {
namespace {

constexpr MetricName kClaims{"claimkeeper_claims", "Claims by their latest verdict."};
constexpr MetricName kDangling{"claimkeeper_dangling_bytes",
                               "The capacity of in-scope claims that nothing wants or uses."};

struct Size {
  Symbol storage_class;
  Bytes bytes;
};

}  // namespace

struct Tally::State {
  boost::unordered_flat_map<kube::Key, Reason> reasons;
  // Apart, because most claims do not dangle.
  boost::unordered_flat_map<kube::Key, Size> dangling;

  Metrics::Samples count_by_reason() const {
    std::array<double, kReasonCount> counts{};
    for (const auto& [key, reason] : reasons) ++counts.at(static_cast<std::size_t>(reason));
    Metrics::Samples samples;
    for (std::size_t i = 0; i < kReasonCount; ++i) {
      const auto reason = static_cast<Reason>(i);
      samples[{{"action", std::string(to_string(action_of(reason)))},
               {"reason", std::string(to_string(reason))}}] = counts.at(i);
    }
    return samples;
  }

  Metrics::Samples dangling_bytes() const {
    std::map<std::pair<Symbol, Symbol>, double> totals;
    for (const auto& [key, size] : dangling) {
      totals[{key.ns, size.storage_class}] += static_cast<double>(size.bytes);
    }
    Metrics::Samples samples;
    for (const auto& [where, total] : totals) {
      samples[{{"namespace", where.first.str()}, {"storage_class", where.second.str()}}] = total;
    }
    return samples;
  }
};

Tally::Tally(Metrics& metrics) : state_(std::make_unique<State>()) {
  metrics.computed(kClaims, [this] { return state_->count_by_reason(); });
  metrics.computed(kDangling, [this] { return state_->dangling_bytes(); });
}

Tally::~Tally() = default;

void Tally::set(const kube::Claim& claim, Reason reason) {
  const kube::Key key = claim.meta.key();
  state_->reasons[key] = reason;
  if (dangles(reason)) {
    state_->dangling[key] = {claim.storage_class, claim.bytes()};
  } else {
    state_->dangling.erase(key);
  }
}

void Tally::erase(const kube::Key& claim) {
  state_->reasons.erase(claim);
  state_->dangling.erase(claim);
}

std::optional<Reason> Tally::reason_for(const kube::Key& claim) const {
  const auto found = state_->reasons.find(claim);
  return found == state_->reasons.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace claimkeeper::claims

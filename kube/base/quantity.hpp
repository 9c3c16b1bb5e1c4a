#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace claimkeeper {

using Bytes = std::int64_t;

// A Kubernetes quantity ("3Gi", "1.5G", "12e6", "100m"), rounded up and clamped to [0, INT64_MAX].
std::optional<Bytes> parse_quantity(std::string_view text);
// Exact, for the API server.
std::string format_quantity(Bytes bytes);
// To one decimal, for people: "1.5Gi".
std::string format_size(Bytes bytes);
// A tenant can request 8Ei twice, so totals stop at the largest value.
Bytes add_bytes(Bytes a, Bytes b);

}  // namespace claimkeeper

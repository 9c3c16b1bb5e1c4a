#include "kube/base/quantity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "kube/base/text.hpp"

namespace claimkeeper {
namespace {

constexpr Bytes kMostBytes = std::numeric_limits<Bytes>::max();
// More than any quantity has digits.
constexpr std::int64_t kLargestExponent = 1'000'000'000;
constexpr std::string_view kBinaryPrefixes = "KMGTPE";

struct Scale {
  int power_of_two = 0;
  int power_of_ten = 0;
};

std::optional<Scale> parse_suffix(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (const auto at = kBinaryPrefixes.find(suffix[0]);
      at != std::string_view::npos && suffix.substr(1) == "i") {
    return Scale{.power_of_two = 10 * (static_cast<int>(at) + 1)};
  }
  if (suffix.size() == 1) {
    const auto at = std::string_view("num kMGTPE").find(suffix[0]);
    if (at == std::string_view::npos || suffix == " ") return std::nullopt;
    return Scale{.power_of_ten = 3 * (static_cast<int>(at) - 3)};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  const auto exponent = parse_integer(suffix.substr(suffix[1] == '+' ? 2 : 1));
  if (!exponent || suffix.substr(1, 2) == "+-") return std::nullopt;
  return Scale{.power_of_ten = static_cast<int>(
                   std::clamp<std::int64_t>(*exponent, -kLargestExponent, kLargestExponent))};
}

std::string binary_suffix(std::size_t steps) {
  return steps == 0 ? "" : fmt::format("{}i", kBinaryPrefixes[steps - 1]);
}

}  // namespace

std::optional<Bytes> parse_quantity(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view number = take_any_of(text, "0123456789.");
  std::optional<Scale> scale = parse_suffix(text);
  const auto points = std::ranges::count(number, '.');
  if (!scale || points > 1 || points == std::ssize(number)) return std::nullopt;
  if (negative) return 0;

  // The first 19 digits as a whole number, so that "1.1G" is not rounded up from 1100000000.0000002.
  // The server takes any number of digits, and refusing one object would hide its whole kind.
  long double value = 0;
  bool past_point = false;
  bool has_remainder = false;
  for (const char c : number) {
    if (c == '.') {
      past_point = true;
    } else if (value < 1e18L) {
      value = value * 10 + (c - '0');
      if (past_point) --scale->power_of_ten;
    } else {
      has_remainder = has_remainder || c != '0';
      if (!past_point) ++scale->power_of_ten;
    }
  }
  value = std::ldexp(has_remainder ? value + 1 : value, scale->power_of_two);
  const long double tens = std::pow(10.0L, std::min(std::abs(scale->power_of_ten), 999));
  value = std::ceil(scale->power_of_ten < 0 ? value / tens : value * tens);
  return value >= static_cast<long double>(kMostBytes) ? kMostBytes : static_cast<Bytes>(value);
}

std::string format_quantity(Bytes bytes) {
  std::size_t steps = 0;
  for (; bytes != 0 && bytes % 1024 == 0; bytes /= 1024) ++steps;
  return fmt::format("{}{}", bytes, binary_suffix(steps));
}

std::string format_size(Bytes bytes) {
  auto value = static_cast<double>(bytes);
  std::size_t steps = 0;
  const auto rounded = [&value] { return std::round(value * 10) / 10; };
  for (; rounded() >= 1024; ++steps) value /= 1024;
  return fmt::format("{:g}{}", rounded(), binary_suffix(steps));
}

Bytes add_bytes(Bytes a, Bytes b) {
  return a > kMostBytes - b ? kMostBytes : a + b;
}

}  // namespace claimkeeper

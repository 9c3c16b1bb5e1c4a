#pragma once

#include <fmt/core.h>

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace claimkeeper {

// An immutable string, stored once however many objects hold it, in the space of a pointer. Names,
// namespaces and label sets repeat throughout a cluster, so this is most of what keeps the caches small.
// For the loop's thread only.
class Symbol {
 public:
  Symbol() = default;
  explicit Symbol(std::string_view text);
  Symbol(const Symbol& other) : entry_(other.entry_) {
    if (entry_ != nullptr) ++entry_->references;
  }
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol() {
    if (entry_ != nullptr && --entry_->references == 0) release(entry_);
  }

  std::string_view view() const { return entry_ != nullptr ? entry_->text() : std::string_view(); }
  operator std::string_view() const { return view(); }
  std::string str() const { return std::string(view()); }
  bool empty() const { return entry_ == nullptr; }
  // Differs between runs: never let it decide an order.
  std::size_t hash() const { return reinterpret_cast<std::uintptr_t>(entry_); }

  bool operator==(const Symbol& other) const { return entry_ == other.entry_; }
  bool operator==(std::string_view other) const { return view() == other; }
  std::strong_ordering operator<=>(const Symbol& other) const {
    return entry_ == other.entry_ ? std::strong_ordering::equal : view() <=> other.view();
  }

  // The characters follow it in the same allocation.
  struct Entry {
    std::uint32_t references;
    std::uint32_t size;
    std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  };

 private:
  static void release(Entry* entry);
  Entry* entry_ = nullptr;
};

}  // namespace claimkeeper

template <>
struct fmt::formatter<claimkeeper::Symbol> : fmt::formatter<fmt::string_view> {
  auto format(const claimkeeper::Symbol& symbol, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", symbol.view());
  }
};

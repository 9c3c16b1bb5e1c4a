#include "kube/base/symbol.hpp"

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstring>
#include <new>

namespace claimkeeper {
namespace {

std::string_view text_of(std::string_view text) {
  return text;
}
std::string_view text_of(const Symbol::Entry* entry) {
  return entry->text();
}

struct ByText {
  using is_transparent = void;
  std::size_t operator()(const auto& key) const { return std::hash<std::string_view>()(text_of(key)); }
  bool operator()(const auto& a, const auto& b) const { return text_of(a) == text_of(b); }
};

auto& table() {
  // Never destroyed, so that a Symbol with static lifetime can still be released.
  static auto* const instance = new boost::unordered_flat_set<Symbol::Entry*, ByText, ByText>();
  return *instance;
}

}  // namespace

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  if (const auto found = table().find(text); found != table().end()) {
    entry_ = *found;
    ++entry_->references;
    return;
  }
  char* const memory = static_cast<char*>(::operator new(sizeof(Entry) + text.size()));
  entry_ = new (memory) Entry{.references = 1, .size = static_cast<std::uint32_t>(text.size())};
  std::memcpy(memory + sizeof(Entry), text.data(), text.size());
  table().insert(entry_);
}

void Symbol::release(Entry* entry) {
  table().erase(entry);
  ::operator delete(entry);
}

}  // namespace claimkeeper

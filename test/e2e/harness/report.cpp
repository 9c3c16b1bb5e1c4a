#include "test/e2e/harness/report.hpp"

#include <iostream>
#include <vector>

#define CATCH_CONFIG_EXTERNAL_INTERFACES
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {
namespace {

std::vector<std::string>& notes() {
  static std::vector<std::string> instance;
  return instance;
}

#if CATCH_VERSION_MAJOR >= 3
using Listener = Catch::EventListenerBase;
#else
using Listener = Catch::TestEventListenerBase;
#endif

class NotePrinter final : public Listener {
 public:
  using Listener::Listener;

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    if (!stats.totals.assertions.allOk()) {
      for (const std::string& note : notes()) std::cout << note << '\n';
    }
    notes().clear();
    Listener::testCaseEnded(stats);
  }
};

}  // namespace

CATCH_REGISTER_LISTENER(NotePrinter)

void show_on_failure(std::string text) {
  notes().push_back(std::move(text));
}

void record_failure(const std::string& message) {
  FAIL_CHECK(message);
}

}  // namespace claimkeeper::e2e

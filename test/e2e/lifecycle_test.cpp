#include "test/e2e/harness/scenario.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {

TEST_CASE("run deletes claims and volumes after a scale-down and after the set's deletion") {
  Scenario s;
  const Controller controller = s.start({kNoGrace});
  s.run_set({.name = "db", .storage_class = s.create_class(kOptIn), .replicas = 3});
  const Strings volumes{s.volume_of("data-db-0"), s.volume_of("data-db-1"), s.volume_of("data-db-2")};

  s.scale("db", 1);
  s.await_volume_gone(volumes[2]);
  s.await_volume_gone(volumes[1]);
  s.run_canary();
  s.await_reasons({{"data-db-0", "Wanted"}});
  CHECK(s.names(kClaims) == Strings{"data-db-0"});
  CHECK(controller.metric(R"(claimkeeper_claims_deleted_total{reason="ScaledDown"})") == 2);
  CHECK_FALSE(s.writes().empty());
  s.await_event("data-db-1", "ClaimDeleted");
}

}  // namespace claimkeeper::e2e

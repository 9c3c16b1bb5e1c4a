#include "leaderelection/elector.hpp"

#include "test/unit/checks.hpp"
#include "test/unit/manual_loop.hpp"

namespace claimkeeper::test {
namespace {

using leaderelection::Elector;
using leaderelection::Timings;
using Kind = Elector::Step::Kind;

constexpr MonoTime kStart{1h};

// With the default timings: a lease of 15 s, a renew deadline of 10 s and a retry period of 5 s.
struct Candidate {
  kube::Lease stored(kube::Lease::Spec spec) {
    return {{.uid = kube::Uid("lease"), .version = kube::ResourceVersion(std::to_string(++version))},
            std::move(spec)};
  }
  // By its own timestamps it expired long ago.
  kube::Lease held_by_other(Duration renewed = 0s) {
    return stored({Symbol("other"), 15s, WallTime(1s), WallTime(1s + renewed), 3});
  }
  void write(Duration sent, Duration answered) {
    REQUIRE(next(sent) == Kind::Write);
    elector.written(stored(elector.claim(kNow + sent)), kStart + sent, kStart + answered);
  }
  void lead() {
    elector.read(std::nullopt, kStart);
    write(0s, 0s);
  }
  Kind next(Duration at) { return elector.next(kStart + at).kind; }
  bool leading(Duration at) const { return elector.leading(kStart + at); }

  Elector elector{Symbol("me"), {}};
  int version = 0;
};

TEST_CASE_METHOD(Candidate,
                 "a candidate reads, creates a missing Lease, and leads only once that is stored") {
  CHECK(next(0s) == Kind::Read);
  elector.read(std::nullopt, kStart);
  CHECK(elector.claim(kNow) == kube::Lease::Spec{Symbol("me"), 15s, kNow, kNow, 0});
  CHECK_FALSE(leading(0s));
  write(0s, 1s);
  CHECK(leading(1s));
}

TEST_CASE_METHOD(Candidate, "a leader renews each retry period, and keeps its acquire time") {
  lead();
  CHECK(next(2s) == Kind::Wait);
  CHECK(elector.next(kStart + 2s).duration == 3s);
  write(5s, 5s);
  CHECK(elector.lease()->spec == kube::Lease::Spec{Symbol("me"), 15s, kNow, kNow + 5s, 0});
}

TEST_CASE_METHOD(Candidate, "the deadline counts from when a renewal was sent, not answered") {
  lead();
  write(5s, 9s);
  CHECK(leading(15s - 1us));
  CHECK_FALSE(leading(15s));
}

TEST_CASE_METHOD(Candidate, "a leader that cannot renew tries again in time, then stands by") {
  lead();
  const Duration allowed = elector.next(kStart + 5s).duration;
  elector.failed(kStart + 5s + allowed);
  const Elector::Step pause = elector.next(kStart + 5s + allowed);
  REQUIRE(pause.kind == Kind::Wait);
  const Duration retried = 5s + allowed + pause.duration;
  CHECK(next(retried) == Kind::Write);
  CHECK(leading(retried));
  CHECK(next(10s) == Kind::Read);
  CHECK_FALSE(leading(10s));
}

TEST_CASE_METHOD(Candidate, "a standby takes over a lease's length after it saw the last change") {
  elector.read(held_by_other(), kStart);
  const kube::Lease renewed = held_by_other(4s);
  elector.watched(renewed, kStart + 4s);
  elector.read(renewed, kStart + 18s);
  CHECK(next(19s - 1us) == Kind::Wait);
  write(19s, 19s);
  CHECK(elector.lease()->spec == kube::Lease::Spec{Symbol("me"), 15s, kNow + 19s, kNow + 19s, 4});
}

TEST_CASE_METHOD(Candidate, "a standby goes by the holder's lease duration, not its own") {
  const kube::Lease lease = stored({Symbol("other"), 60s});
  elector.read(lease, kStart);
  elector.read(lease, kStart + 59s);
  CHECK(next(59s) == Kind::Wait);
  CHECK(next(60s) == Kind::Write);
}

TEST_CASE_METHOD(Candidate, "a standby polls only while its watch is silent") {
  elector.read(held_by_other(), kStart);
  CHECK(next(5s) == Kind::Read);
  elector.watched(held_by_other(5s), kStart + 5s);
  CHECK(next(10s) == Kind::Wait);
  CHECK(next(13s) == Kind::Read);
}

TEST_CASE_METHOD(Candidate, "a released Lease is taken at once, but a deleted one is waited out") {
  const kube::Lease lease = held_by_other();
  elector.read(lease, kStart);
  CHECK_FALSE(elector.release(kNow));
  SECTION("released") {
    elector.watched(stored({}), kStart + 1s);
    CHECK(next(1s) == Kind::Write);
  }
  SECTION("deleted") {
    elector.watched_deletion(lease, kStart + 1s);
    elector.read(std::nullopt, kStart + 14s);
    CHECK(next(14s) == Kind::Wait);
    CHECK(next(15s) == Kind::Write);
  }
}

TEST_CASE_METHOD(Candidate, "a leader whose Lease is deleted makes it again at once") {
  lead();
  elector.watched_deletion(*elector.lease(), kStart + 1s);
  CHECK_FALSE(elector.lease());
  CHECK(next(1s) == Kind::Write);
}

TEST_CASE_METHOD(Candidate, "a release empties the holder, and resigning closes the fence") {
  lead();
  CHECK(elector.release(kNow + 1s) == kube::Lease::Spec{{}, 1s, kNow + 1s, kNow + 1s, 0});
  elector.resign();
  CHECK_FALSE(leading(1s));
}

TEST_CASE_METHOD(Candidate, "news of another holder ends the lead, unless it is old news") {
  const kube::Lease earlier = held_by_other();
  lead();
  elector.watched(earlier, kStart + 1s);
  CHECK(leading(1s));

  const kube::Lease renewal = stored(elector.claim(kNow));
  elector.watched(held_by_other(), kStart + 6s);
  CHECK_FALSE(leading(6s));
  elector.written(renewal, kStart + 5s, kStart + 7s);
  CHECK_FALSE(leading(7s));
}

TEST_CASE_METHOD(Candidate, "a conflict leads to a read, at once only the first time") {
  lead();
  elector.conflicted(kStart + 5s);
  CHECK(next(5s) == Kind::Read);
  elector.conflicted(kStart + 5s);
  CHECK(next(5s) == Kind::Wait);
}

TEST_CASE_METHOD(Candidate, "only a leader that nothing drives is stuck") {
  CHECK_FALSE(elector.stuck(kStart + 1h));
  lead();
  CHECK_FALSE(elector.stuck(kStart + 15s));
  CHECK(elector.stuck(kStart + 1min));
  next(1min);
  CHECK_FALSE(elector.stuck(kStart + 1min));
}

TEST_CASE("a lease's length is rounded up to whole seconds") {
  CHECK(Elector(Symbol("me"), {2100ms, 2s, 1s}).claim(kNow).duration == 3s);
}

TEST_CASE("timings that could give two leaders are refused by their flags") {
  CHECK(Timings{}.problem().empty());
  CHECK(Timings{7s, 6001ms, 5s}.problem().empty());
  CHECK_THAT((Timings{10s, 10s, 5s}.problem()), ContainsSubstring("lease-duration"));
  CHECK_THAT((Timings{15s, 6s, 5s}.problem()), ContainsSubstring("1.2 times"));
  CHECK_THAT((Timings{15s, 10s, 0s}.problem()), ContainsSubstring("retry-period"));
}

}  // namespace
}  // namespace claimkeeper::test

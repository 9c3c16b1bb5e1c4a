#pragma once

#include "controller/common/controller.hpp"
#include "informers/worker.hpp"

namespace claimkeeper {

// For a write that reads which have just ended justify: it goes at once, or not at all.
inline kube::Options after_live_reads(Loop& loop) {
  return {.lane = kube::Lane::Urgent, .guard = [&loop, expires = loop.now() + kLiveReadLifetime] {
            if (loop.now() > expires) throw informers::CacheBehind("the live reads are too old");
          }};
}

}  // namespace claimkeeper

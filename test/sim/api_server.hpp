#pragma once

#include <list>

#include "kube/async/signal.hpp"
#include "test/sim/history.hpp"
#include "test/sim/request.hpp"

namespace claimkeeper::sim {

struct Packet {
  enum class Then { More, End, Reset };

  // Zero after the first packet.
  int status = 0;
  std::string bytes;
  Then then = Then::End;
  // The version of the current state, if that is what it shows.
  std::optional<Version> live;
  Time arrival{};
};

Packet refusal(int code, std::string_view reason);

// The reply's way back. It goes when its process stops listening.
struct Connection {
  explicit Connection(Loop& loop) : filled(loop) {}

  std::deque<Packet> packets;
  Signal filled;
};
using Wire = std::weak_ptr<Connection>;

class Oracle;

// Answers in JSON from the History, and shows the oracle every write just before it takes effect.
class ApiServer {
 public:
  ApiServer(Scheduler& scheduler, History& history, Oracle& oracle);

  // Anything but a watch.
  Packet answer(const Request& request);
  // A list from a server cache that has got only as far as `version`.
  Packet list_at(const Request& request, Version version) const;
  void watch(const Request& request, const Wire& wire);
  void send(const Wire& wire, Packet packet, Duration extra_delay = {});

  using Filter = std::function<bool(const Request&)>;
  void silence_watches(const Filter& chosen);
  // In the middle of an event.
  void cut_watches(const Filter& chosen);
  void cut_silent_watches();
  // Watches from before now get 410.
  void compact() { compacted_ = history_.version(); }

 private:
  struct Watch {
    Request request;
    Wire wire;
    bool silent = false;
  };

  Packet read(const Request& request) const;
  Packet create(const Request& request);
  Packet change(const Request& request);
  Packet stored(const Object& object, int status) const;
  void deliver(const Watch& watch, std::string_view type, std::string_view object, Packet::Then then);
  void deliver(const Watch& watch, const Change& change);
  void end(const Wire& wire);
  void cut_if(const std::function<bool(const Watch&)>& chosen);

  Scheduler& scheduler_;
  History& history_;
  Oracle& oracle_;
  std::list<Watch> watches_;
  Version compacted_ = 0;
};

}  // namespace claimkeeper::sim

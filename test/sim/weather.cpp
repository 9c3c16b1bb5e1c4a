#include "test/sim/weather.hpp"

#include "test/sim/oracle.hpp"

namespace claimkeeper::sim {
namespace {

bool befalls_a_request(Fault fault) {
  return fault < Fault::Kill;
}

bool can_befall(Fault fault, const Request& request) {
  if (fault == Fault::Conflict) return request.is_write();
  if (fault == Fault::Gone) return request.from.has_value();
  if (fault == Fault::StaleList) return false;
  // A watch has its own forms of these.
  if (fault == Fault::LostReply || fault == Fault::SlowReply || fault == Fault::Timeout) {
    return !request.is_watch();
  }
  return befalls_a_request(fault) || fault == Fault::Kill || fault == Fault::Freeze;
}

}  // namespace

std::string to_string(Fault fault) {
  constexpr std::array<const char*, kFaultCount> kNames{
      "409",        "410",           "429",          "500",       "time-out",      "late request",
      "slow reply", "lost reply",    "stale list",   "kill",      "SIGTERM",       "freeze",
      "partition",  "lagging watch", "silent watch", "cut watch", "missed changes"};
  return std::string("fault ") + kNames.at(static_cast<std::size_t>(fault));
}

Weather::Weather(Scheduler& scheduler, const History& history, ApiServer& server, Oracle& oracle,
                 Fleet& fleet, Listener listener)
    : scheduler_(scheduler),
      random_(scheduler.random()),
      history_(history),
      server_(server),
      oracle_(oracle),
      fleet_(fleet),
      listener_(std::move(listener)) {}

// Few kinds at a time reach deeper than all at once, which would only stop the controller.
void Weather::begin_storm() {
  const double share = random_.pick({0.15, 0.4});
  for (int fault = 0; fault < kFaultCount; ++fault) {
    if (random_.chance(share)) faults_.push_back(static_cast<Fault>(fault));
  }
  intensity_ = random_.pick({0.01, 0.03, 0.08});
}

void Weather::end_storm() {
  faults_.clear();
  for (const auto& caller : std::exchange(lagging_, {})) caller->lag.clear();
  cut_off_until_.clear();
  if (oracle_.sight().disturbed() && random_.chance(0.5)) server_.compact();
  server_.cut_silent_watches();
}

Duration Weather::some_time() {
  return random_.between(10ms, random_.pick<Duration>({500ms, 5s, 30s, kLongestFault}));
}

void Weather::note(Fault fault, const Caller& victim) {
  scheduler_.count(to_string(fault));
  scheduler_.trace(fmt::format("{} befalls {}", to_string(fault), victim.identity));
  oracle_.sight().disturb();
}

std::optional<Fault> Weather::choose_for(const Request& request) {
  if (faults_.empty()) return std::nullopt;
  if (request.from && !request.is_watch() && random_.chance(0.3)) return Fault::StaleList;
  if (request.from && random_.chance(intensity_)) return Fault::Gone;
  const bool matters = request.kind != Kind::Event && (request.is_write() || !request.name.empty());
  if (!random_.chance(matters ? 6 * intensity_ : intensity_)) return std::nullopt;
  if (request.method == kube::Method::Delete && random_.chance(0.3)) return Fault::LateRequest;
  const Fault fault = random_.pick(faults_);
  return can_befall(fault, request) ? std::optional(fault) : std::nullopt;
}

void Weather::carry(Process& sender, const Request& request, const Wire& wire) {
  oracle_.on_send(request);
  listener_(request);
  if (const auto cut = cut_off_until_.find(request.caller->identity);
      cut != cut_off_until_.end() && scheduler_.now() < cut->second) {
    return server_.send(wire, {.then = Packet::Then::Reset}, 3s);
  }

  const std::optional<Fault> fault = choose_for(request);
  if (fault) note(*fault, *request.caller);
  if (fault == Fault::Timeout) return;
  if (fault && !befalls_a_request(*fault)) strike(*fault, sender);
  const Duration delay = fault == Fault::LateRequest ? some_time() : random_.between(1ms, 10ms);
  scheduler_.after(delay, [this, request, wire, fault] { serve(request, wire, fault); });
}

void Weather::serve(const Request& request, const Wire& wire, std::optional<Fault> fault) {
  if (fault == Fault::Conflict) return server_.send(wire, refusal(409, "Conflict"));
  if (fault == Fault::Gone) return server_.send(wire, refusal(410, "Expired"));
  if (fault == Fault::TooManyRequests) return server_.send(wire, refusal(429, "TooManyRequests"));
  if (request.is_watch()) {
    return fault == Fault::ServerError ? server_.send(wire, refusal(500, "InternalError"))
                                       : server_.watch(request, wire);
  }
  if (fault == Fault::StaleList) {
    const Version version = std::max({request.from.value_or(0), 1, history_.version() - random_.below(30)});
    oracle_.sight().served_stale(version);
    if (!faults_.empty()) lagging_.emplace_back(request.caller)->lag[request.kind] = some_time();
    return server_.send(wire, server_.list_at(request, version));
  }
  if (fault == Fault::ServerError) {
    if (random_.chance(0.5)) server_.answer(request);  // A 500 does not say that nothing happened.
    return server_.send(wire, refusal(500, "InternalError"));
  }

  Packet reply = server_.answer(request);
  if (fault == Fault::LostReply) {
    reply.bytes.resize(static_cast<std::size_t>(random_.below(reply.bytes.size())));
    reply.then = Packet::Then::Reset;
  }
  server_.send(wire, std::move(reply), fault == Fault::SlowReply ? some_time() : Duration());
}

void Weather::strike() {
  if (faults_.empty()) return;
  const Fault fault = random_.pick(faults_);
  Process* victim = fleet_.any_replica();
  if (befalls_a_request(fault) || victim == nullptr) return;
  note(fault, *victim->caller());
  strike(fault, *victim);
}

void Weather::restart_a_replica() {
  Process* victim = fleet_.any_replica();
  if (victim == nullptr) return;
  note(Fault::Terminate, *victim->caller());
  strike(Fault::Terminate, *victim);
}

void Weather::strike(Fault fault, Process& victim) {
  const std::shared_ptr<Caller> caller = victim.caller();
  const Kind kind = random_.pick({Kind::Set, Kind::Set, Kind::Set, Kind::Pod, Kind::Pod, Kind::Claim,
                                  Kind::Volume, Kind::Class, Kind::Namespace, Kind::Lease});
  const ApiServer::Filter all = [caller](const Request& watch) { return watch.caller == caller; };
  const ApiServer::Filter one = [=](const Request& watch) {
    return watch.caller == caller && watch.kind == kind;
  };

  switch (fault) {
    case Fault::Kill:
      scheduler_.after(random_.between(0ms, 20ms), [this, caller] { fleet_.kill(*caller); });
      break;
    case Fault::Terminate: fleet_.terminate(*caller); break;
    case Fault::Freeze:
      victim.freeze(random_.chance(0.5) ? some_time() : random_.between(kRenewDeadline, kLongestFault));
      break;
    case Fault::Partition:
      cut_off_until_[caller->identity] = scheduler_.now() + some_time();
      server_.cut_watches(all);
      break;
    case Fault::LaggingWatch: lagging_.emplace_back(caller)->lag[kind] = some_time(); break;
    case Fault::SilentWatch: server_.silence_watches(one); break;
    case Fault::CutWatch: server_.cut_watches(one); break;
    default:
      server_.silence_watches(one);
      scheduler_.after(some_time(), [this, one] {
        server_.compact();
        server_.cut_watches(one);
      });
  }
}

}  // namespace claimkeeper::sim

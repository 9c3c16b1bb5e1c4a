#pragma once

#include "test/sim/fleet.hpp"

namespace claimkeeper::sim {

enum class Fault {
  // These befall one request.
  Conflict,
  Gone,
  TooManyRequests,
  ServerError,
  Timeout,
  LateRequest,
  SlowReply,
  LostReply,
  StaleList,
  // These befall a process or its watches.
  Kill,
  Terminate,
  Freeze,
  Partition,
  LaggingWatch,
  SilentWatch,
  CutWatch,
  MissedChanges,
};
inline constexpr int kFaultCount = 17;
std::string to_string(Fault fault);

// The network, and everything that goes wrong.
class Weather final : public Network {
 public:
  // Hears of each request as it leaves.
  using Listener = std::function<void(const Request&)>;

  Weather(Scheduler& scheduler, const History& history, ApiServer& server, Oracle& oracle, Fleet& fleet,
          Listener listener);

  void carry(Process& sender, const Request& request, const Wire& wire) override;

  // Chooses which faults there will be, and how many.
  void begin_storm();
  // In a storm, may do something to a replica.
  void strike();
  void restart_a_replica();
  // Every fault has run its course within kLongestFault.
  void end_storm();
  static constexpr Duration kLongestFault = 80s;

 private:
  std::optional<Fault> choose_for(const Request& request);
  void note(Fault fault, const Caller& victim);
  void strike(Fault fault, Process& victim);
  void serve(const Request& request, const Wire& wire, std::optional<Fault> fault);
  Duration some_time();

  Scheduler& scheduler_;
  Random& random_;
  const History& history_;
  ApiServer& server_;
  Oracle& oracle_;
  Fleet& fleet_;
  Listener listener_;

  // Empty outside a storm.
  std::vector<Fault> faults_;
  double intensity_ = 0;
  std::vector<std::shared_ptr<Caller>> lagging_;
  std::map<std::string, Time> cut_off_until_;
};

}  // namespace claimkeeper::sim

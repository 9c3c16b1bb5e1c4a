#pragma once

#include "controller/disks/admission.hpp"
#include "controller/manager/options.hpp"
#include "informers/informers.hpp"
#include "leaderelection/election.hpp"

namespace claimkeeper {

// All of `claimkeeper run` but its sockets: the caches, the election and the controllers. The simulation
// runs this too.
class Manager {
 public:
  Manager(Loop& loop, kube::Client& client, Metrics& metrics, ManagerOptions options);
  ~Manager();

  // Until `stop` ends. Then it stops writing, and only then releases the lease.
  Task<> run_until(Task<> stop);

  // Empty when all is well.
  std::string readiness_problem() const;
  std::string leadership_problem() const;
  bool leading() const;
  // For the disk webhook, which standbys serve too.
  disks::Admission admit(const Json& pod, const Symbol& ns) const;

 private:
  void add_controllers();
  void add_election();
  Task<> work();
  Task<> follow_lease();
  void queue_everything();

  ManagerOptions options_;
  Cluster cluster_;
  disks::Caches disk_caches_;
  Events events_;
  Context context_;
  informers::Informers informers_;
  std::vector<std::unique_ptr<Controller>> controllers_;

  Store<kube::Lease> lease_;
  std::optional<leaderelection::Election> election_;
  bool synced_ = false;
  bool stopping_ = false;
};

}  // namespace claimkeeper

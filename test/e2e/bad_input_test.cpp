// Wrong flags, wrong kubeconfigs and missing rights.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kube/base/files.hpp"
#include "kube/base/text.hpp"
#include "test/e2e/harness/claims.hpp"
#include "test/support/catch.hpp"

namespace claimkeeper::e2e {
namespace {

// A loopback port that refuses connections, and that nothing else can take meanwhile.
class ClosedPort {
 public:
  ClosedPort() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    REQUIRE(::bind(socket_, generic, size) == 0);
    REQUIRE(::getsockname(socket_, generic, &size) == 0);
    url_ = "https://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  }
  ClosedPort(const ClosedPort&) = delete;
  ClosedPort& operator=(const ClosedPort&) = delete;
  ~ClosedPort() { ::close(socket_); }

  const std::string& url() const { return url_; }

 private:
  int socket_;
  std::string url_;
};

// Takes one resource out of the scenario's Role.
class MissingRight {
 public:
  MissingRight(const Scenario& scenario, const std::string& resource)
      : path_(scenario.path({"rbac.authorization.k8s.io/v1", "roles"}, scenario.name())),
        rules_(Json::object({{"rules", admin().get(path_)["rules"]}})) {
    std::string rules = rules_.dump();
    rules.replace(rules.find(quote(resource)), quote(resource).size(), quote("nothing"));
    admin().patch(path_, Json::parse(rules));
    eventually("the right to lapse", [&] { return scenario.claimkeeper({"plan"}).status != 0; });
  }

  void restore() const { admin().patch(path_, rules_); }

 private:
  std::string path_;
  Json rules_;
};

void check_fails(const Scenario& scenario, const Strings& arguments, int status, const std::string& cause) {
  INFO(join(arguments, " "));
  const Outcome outcome = scenario.claimkeeper(arguments);
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.err, ContainsSubstring(cause));
  CHECK(outcome.out.empty());
}

void await_unready(Controller& controller, const std::string& cause) {
  controller.await_log(cause);
  eventually("/readyz to say " + cause, [&] {
    const HttpReply reply = controller.get("/readyz");
    return reply.status == 503 && reply.body.find(cause) != std::string::npos;
  });
  CHECK(controller.get("/healthz").status == 200);
}

std::string changed_kubeconfig(const Scenario& scenario, const std::string& file, const std::string& from,
                               const std::string& to) {
  std::string text = read_file(scenario.kubeconfig());
  return write_scratch_file(scenario.name() + file, text.replace(text.find(from), from.size(), to));
}

}  // namespace

TEST_CASE("a misspelt namespace does not pass for a clean one") {
  const Scenario s;
  const Outcome outcome =
      s.claimkeeper({"plan", "--kubeconfig", cluster_info("kubeconfig"), "--namespace", "no-such-one"});
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, ContainsSubstring("no such namespace") && ContainsSubstring("no-such-one"));
}

TEST_CASE("wrong usage exits with 2 and names the mistake") {
  const Scenario s;
  check_fails(s, {"swep"}, 2, R"(unknown command "swep")");
  check_fails(s, {"sweep", "--dryrun"}, 2, "--dryrun");
  check_fails(s, {"sweep", "--dry-run=maybe"}, 2, "--dry-run");
  check_fails(s, {"sweep", "--grace-period=10"}, 2, R"(--grace-period: "10" is not a duration)");
  check_fails(s, {"sweep", "--grace-period=-5m"}, 2, R"(--grace-period: "-5m" is not a duration)");
  check_fails(s, {"sweep", "--grace-period"}, 2, "--grace-period");
  check_fails(s, {"sweep", "--max-deletions-per-hour=-1"}, 2, "--max-deletions-per-hour");
  check_fails(s, {"sweep", "--namespaces=Not_A_Name"}, 2, "Not_A_Name");
  check_fails(s, {"sweep", "--controllers=claim"}, 2, R"(--controllers: "claim")");
  check_fails(s, {"plan", "-o", "yaml"}, 2, R"("yaml")");
  check_fails(s, {"run", "--http-endpoint=127.0.0.1:0", "--undo-window", "a week"}, 2, "--undo-window");
  check_fails(s, {"explain"}, 2, "NAMESPACE/CLAIM is required");
  CHECK(s.requests().empty());

  CHECK_THAT(s.claimkeeper({}).out, ContainsSubstring("Usage: claimkeeper"));
  CHECK(s.claimkeeper({"version"}).out.starts_with("claimkeeper "));
}

TEST_CASE("an unreachable server or a bad kubeconfig exits with 1 and names the cause") {
  const Scenario s;
  const ClosedPort closed;
  const std::string unreachable = changed_kubeconfig(s, ".unreachable", cluster_info("server"), closed.url());
  const std::string malformed = changed_kubeconfig(s, ".malformed", "users: [", "users: [[");
  const std::string expired = changed_kubeconfig(s, ".expired", "token: ", "token: old");
  const std::string absent = s.kubeconfig() + ".absent";

  for (const char* command : {"plan", "sweep"}) {
    check_fails(s, {command, "--kubeconfig", unreachable}, 1, "cannot connect to " + closed.url());
    check_fails(s, {command, "--kubeconfig", malformed}, 1, malformed);
    check_fails(s, {command, "--kubeconfig", absent}, 1, absent);
    check_fails(s, {command, "--kubeconfig", expired}, 1, "401");
    check_fails(s, {command, "--context", "staging"}, 1, "staging");
  }
  CHECK_THAT(s.claimkeeper({"plan", "--kubeconfig", malformed}).err, !ContainsSubstring("eyJ"));
  CHECK(
      Json::parse(s.claimkeeper({"plan", "--kubeconfig", absent, "--log-format=json"}).err)["level"].text() ==
      "error");

  Controller controller = s.start({"--kubeconfig", unreachable}, Await::Listening);
  await_unready(controller, "cannot connect to " + closed.url());
}

TEST_CASE("run waits unready for its kubeconfig and its rights and then recovers") {
  Scenario s;
  leave_claims_behind(s, {{.name = "db", .storage_class = s.create_class(kOptIn), .replicas = 2}});
  // To a controller that took the refusal for an empty list, the set would look deleted.
  s.sweep();
  const MissingRight missing(s, "statefulsets");
  check_fails(s, {"plan"}, 1, "list statefulsets");
  check_fails(s, {"sweep", kNoGrace}, 1, "list statefulsets");

  const std::string late = write_scratch_file(s.name() + ".late", "{");
  Controller controller = s.start({kNoGrace, "--kubeconfig", late}, Await::Listening);
  await_unready(controller, late);
  write_scratch_file(s.name() + ".late", read_file(s.kubeconfig()));
  await_unready(controller, "list statefulsets");
  expect_deleted(s, {});

  missing.restore();
  controller.await_ready();
  expect_deleted(s, {{"data-db-1", "ScaledDown"}});
}

TEST_CASE("nothing is deleted while a read of the live check fails") {
  Scenario s;
  leave_claims_behind(s, {{.name = "db", .storage_class = s.create_class(kOptIn), .replicas = 2}});
  // No cache holds these: only the live check reads them.
  const MissingRight missing(s, "cronjobs");
  const Outcome sweep = s.claimkeeper({"sweep", kNoGrace});
  CHECK(sweep.status == 1);
  CHECK_THAT(sweep.err, ContainsSubstring("list cronjobs"));

  Controller controller = s.start({kNoGrace});
  controller.await_log("list cronjobs");
  expect_deleted(s, {});

  missing.restore();
  expect_deleted(s, {{"data-db-1", "ScaledDown"}});
}

}  // namespace claimkeeper::e2e

#include "kube/net/tcp.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include "kube/async/pacing.hpp"
#include "kube/async/task_group.hpp"

namespace claimkeeper::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

void check(const error_code& error) {
  if (error) throw NetworkError(error.message());
}

// So that a credential plugin does not inherit it.
void close_on_exec(int descriptor) {
  ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

class TcpStream final : public Stream {
 public:
  TcpStream(Loop& loop, tcp::socket socket) : loop_(loop), socket_(std::move(socket)) {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    close_on_exec(socket_.native_handle());
  }

  Task<std::string_view> read() override {
    if (pace_ == Pace::Batched && drained_) co_await let_input_gather();
    Completion<std::pair<error_code, std::size_t>> done;
    socket_.async_read_some(asio::buffer(*buffer_), done.callback());
    const auto [error, size] = co_await done.wait();
    if (error != asio::error::eof) check(error);
    drained_ = size < buffer_->size();
    co_return std::string_view(buffer_->data(), size);
  }

  // Not async_write: when cancelled it could go on to its next part after the socket is gone.
  Task<> write(std::string bytes) override {
    outgoing_ = std::move(bytes);
    for (std::string_view rest = outgoing_; !rest.empty();) {
      Completion<std::pair<error_code, std::size_t>> done;
      socket_.async_write_some(asio::buffer(rest.data(), rest.size()), done.callback());
      const auto [error, size] = co_await done.wait();
      check(error);
      rest.remove_prefix(size);
    }
  }

  bool quiet() override {
    pollfd readable{.fd = socket_.native_handle(), .events = POLLIN};
    return ::poll(&readable, 1, 0) == 0;
  }

  void set_pace(Pace pace) override { pace_ = pace; }

 private:
  using Buffer = std::array<char, std::size_t{64} << 10U>;

  Task<> let_input_gather() {
    const Duration pause = reads_.reserve(loop_.now());
    if (pause == Duration::zero()) co_return;
    // Asio keeps the socket in epoll, so each packet would wake the thread even with no read pending.
    using LowWatermark = asio::socket_base::receive_low_watermark;
    error_code error;
    socket_.set_option(LowWatermark(1 << 20), error);
    co_await loop_.sleep(pause);
    socket_.set_option(LowWatermark(1), error);
    check(error);
  }

  Loop& loop_;
  Pace pace_ = Pace::Prompt;
  TokenBucket reads_{{.per_second = 100, .burst = 50}};
  // The last read took all that there was.
  bool drained_ = false;

  // Uninitialised, so that a quiet connection never touches most of it.
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  std::string outgoing_;
  // Last: closing it withdraws its operations before their buffers go.
  tcp::socket socket_;
};

Task<std::vector<tcp::endpoint>> resolve(IoLoop& loop, Endpoint endpoint) {
  std::vector<tcp::endpoint> addresses;
  if (is_ip_address(endpoint.host)) {
    addresses.emplace_back(asio::ip::make_address(endpoint.host), endpoint.port);
    co_return addresses;
  }
  tcp::resolver resolver(loop.context());
  Completion<std::pair<error_code, tcp::resolver::results_type>> done;
  resolver.async_resolve(endpoint.host, std::to_string(endpoint.port), tcp::resolver::numeric_service,
                         done.callback());
  const auto [error, results] = co_await done.wait();
  check(error);
  for (const auto& result : results) addresses.push_back(result.endpoint());
  co_return addresses;
}

Task<> connect_to(tcp::socket& socket, tcp::endpoint address, error_code& error) {
  Completion<error_code> done;
  socket.async_connect(address, done.callback());
  error = co_await done.wait();
}

tcp::endpoint listening_address(IoLoop& loop, const Endpoint& endpoint) {
  if (!endpoint.host.empty()) {
    return tcp::resolver(loop.context())
        .resolve(endpoint.host, std::to_string(endpoint.port))
        .begin()
        ->endpoint();
  }
  error_code no_ipv6;
  tcp::socket(loop.context()).open(tcp::v6(), no_ipv6);
  return {no_ipv6 ? tcp::v4() : tcp::v6(), endpoint.port};
}

}  // namespace

bool is_ip_address(const std::string& host) {
  error_code error;
  asio::ip::make_address(host, error);
  return !error;
}

Task<StreamPtr> connect_tcp(IoLoop& loop, Endpoint endpoint) {
  const std::vector<tcp::endpoint> addresses = co_await resolve(loop, endpoint);
  error_code error = asio::error::host_not_found;
  for (const tcp::endpoint& address : addresses) {
    tcp::socket socket(loop.context());
    // An address that swallows packets must leave time for the others.
    const Duration patience = &address == &addresses.back() ? Duration(1min) : Duration(2s);
    error = asio::error::timed_out;
    co_await finishes_within(loop, patience, connect_to(socket, address, error));
    if (!error) co_return std::make_unique<TcpStream>(loop, std::move(socket));
  }
  throw NetworkError(error.message());
}

struct Listener::State {
  explicit State(IoLoop& its_loop) : loop(its_loop), acceptor(loop.context()) {}
  IoLoop& loop;
  tcp::acceptor acceptor;
};

Listener::Listener(IoLoop& loop, const Endpoint& endpoint) : state_(std::make_unique<State>(loop)) {
  try {
    const tcp::endpoint address = listening_address(loop, endpoint);
    tcp::acceptor& acceptor = state_->acceptor;
    acceptor.open(address.protocol());
    close_on_exec(acceptor.native_handle());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    if (address.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
    acceptor.bind(address);
    acceptor.listen();
  } catch (const boost::system::system_error& error) {
    throw NetworkError(fmt::format("cannot listen on {}: {}", endpoint.str(), error.code().message()));
  }
}

Listener::~Listener() = default;

Endpoint Listener::endpoint() const {
  const tcp::endpoint local = state_->acceptor.local_endpoint();
  return {local.address().to_string(), local.port()};
}

Task<StreamPtr> Listener::accept() {
  Completion<std::pair<error_code, tcp::socket>> done;
  state_->acceptor.async_accept(done.callback());
  auto accepted = co_await done.wait();
  check(accepted.first);
  co_return std::make_unique<TcpStream>(state_->loop, std::move(accepted.second));
}

}  // namespace claimkeeper::net

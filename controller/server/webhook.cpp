#include "controller/server/webhook.hpp"

#include "kube/base/files.hpp"
#include "kube/base/log.hpp"
#include "kube/net/tls.hpp"

namespace claimkeeper::server {
namespace {

// The API server's own limit on a request, and room for the review around the pod.
constexpr std::size_t kMaxReviewBytes = std::size_t{4} << 20U;

class Certificate {
 public:
  explicit Certificate(std::string folder)
      : folder_(std::move(folder)), pair_(read()), tls_(net::TlsContext::for_server(pair_)) {}

  const net::TlsContext& current() {
    try {
      if (net::KeyPair pair = read(); pair != pair_) {
        tls_ = net::TlsContext::for_server(pair);
        pair_ = std::move(pair);
        log::info("reloaded the webhook's certificate");
      }
      problem_.clear();
    } catch (const std::runtime_error& error) {
      if (std::exchange(problem_, error.what()) != error.what()) {
        log::warn("keeping the webhook's old certificate", {{"error", problem_}});
      }
    }
    return tls_;
  }

 private:
  net::KeyPair read() const { return {read_file(folder_ + "/tls.crt"), read_file(folder_ + "/tls.key")}; }

  std::string folder_;
  net::KeyPair pair_;
  net::TlsContext tls_;
  std::string problem_;
};

Task<Response> respond(Request request, std::function<Task<Json>(Json)> answer) {
  if (request.path != "/mutate-pods") co_return Response{404, "try /mutate-pods\n"};
  if (request.method != "POST") co_return Response{405, "only POST\n"};
  try {
    const Json review = co_await answer(Json::parse(request.body));
    co_return Response{200, review.dump(), "application/json"};
  } catch (const DecodeError& error) {
    co_return Response{400, fmt::format("{}\n", error.what())};
  }
}

}  // namespace

Service admission_webhook(const std::string& certificate_folder, std::function<Task<Json>(Json)> answer) {
  std::shared_ptr<Certificate> certificate;
  try {
    certificate = std::make_shared<Certificate>(certificate_folder);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("--webhook-cert-dir: {}", error.what()));
  }
  return {
      .handle = [answer = std::move(answer)](Request request) { return respond(std::move(request), answer); },
      .max_body_bytes = kMaxReviewBytes,
      .secure =
          [certificate](net::StreamPtr stream) { return certificate->current().accept(std::move(stream)); }};
}

}  // namespace claimkeeper::server

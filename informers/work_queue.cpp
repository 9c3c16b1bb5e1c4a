#include "informers/work_queue.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <set>

#include "kube/async/pacing.hpp"

namespace claimkeeper::informers {
namespace {

using kube::Key;

constexpr MetricName kDepth{"workqueue_depth", "Keys waiting in the queue."};
constexpr MetricName kAdds{"workqueue_adds_total", "Keys added to the queue."};
constexpr MetricName kRetries{"workqueue_retries_total", "Keys added again after a failure."};
constexpr MetricName kWaited{"workqueue_queue_duration_seconds", "How long a key waits for a worker."};
constexpr MetricName kWorked{"workqueue_work_duration_seconds", "How long the work on a key takes."};
constexpr MetricName kUnfinished{"workqueue_unfinished_work_seconds",
                                 "The total age of the work in progress."};
constexpr MetricName kLongest{"workqueue_longest_running_processor_seconds",
                              "The age of the oldest work in progress."};

std::vector<double> tenfold_buckets() {
  return {1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 10};
}

// A hash table keeps its largest size. A queue's is reached once, at start, with every key in the cluster.
template <class Table>
void shrink_if_empty(Table& table) {
  if (table.empty() && table.bucket_count() > 1024) table = Table();
}

}  // namespace

struct WorkQueue::State {
  Loop& loop;
  std::string name;
  prometheus::Counter& adds;
  prometheus::Counter& retries;
  prometheus::Histogram& waited;
  prometheus::Histogram& worked;

  Signal ready{loop};
  std::deque<std::pair<Key, MonoTime>> queue;
  // Keys to run: those in `queue`, and those in `running` that were added again.
  boost::unordered_flat_set<Key> dirty;
  boost::unordered_flat_map<Key, MonoTime> running;
  boost::unordered_flat_map<Key, int> failures;
  TokenBucket retry_limit{{.per_second = 10, .burst = 100}};

  // The same delayed keys, by time and by key.
  std::set<std::pair<MonoTime, Key>> schedule;
  boost::unordered_flat_map<Key, MonoTime> scheduled;
  Timer timer;

  void add(const Key& key) {
    if (!dirty.insert(key).second) return;
    adds.Increment();
    if (!running.contains(key)) push(key);
  }

  void push(const Key& key) {
    queue.emplace_back(key, loop.now());
    ready.notify_all();
  }

  void arm_timer() {
    timer = schedule.empty() ? nullptr
                             : loop.call_after(schedule.begin()->first - loop.now(), [this] { add_due(); });
  }

  void add_due() {
    while (!schedule.empty() && schedule.begin()->first <= loop.now()) {
      const Key key = schedule.extract(schedule.begin()).value().second;
      scheduled.erase(key);
      add(key);
    }
    shrink_if_empty(scheduled);
    arm_timer();
  }
};

WorkQueue::WorkQueue(Loop& loop, Metrics& metrics, std::string name) {
  const Metrics::Labels labels{{"name", name}};
  state_ = std::unique_ptr<State>(new State{loop, std::move(name), metrics.counter(kAdds, labels),
                                            metrics.counter(kRetries, labels),
                                            metrics.histogram(kWaited, labels, tenfold_buckets()),
                                            metrics.histogram(kWorked, labels, tenfold_buckets())});
  metrics.before_scrape([this, &metrics, labels] {
    Duration unfinished{};
    for (const auto& [key, since] : state_->running) unfinished += state_->loop.now() - since;
    metrics.gauge(kDepth, labels).Set(static_cast<double>(depth()));
    metrics.gauge(kUnfinished, labels).Set(to_seconds(unfinished));
    metrics.gauge(kLongest, labels).Set(to_seconds(longest_running()));
  });
}

WorkQueue::~WorkQueue() = default;

void WorkQueue::add(const Key& key) {
  state_->add(key);
}

void WorkQueue::add_after(const Key& key, Duration delay) {
  if (delay <= Duration::zero()) return add(key);
  const MonoTime due = state_->loop.now() + delay;
  const auto [entry, is_new] = state_->scheduled.try_emplace(key, due);
  if (!is_new) {
    if (entry->second <= due) return;
    state_->schedule.erase({std::exchange(entry->second, due), key});
  }
  const auto position = state_->schedule.emplace(due, key).first;
  if (position == state_->schedule.begin()) state_->arm_timer();
}

void WorkQueue::retry(const Key& key, Duration longest) {
  state_->retries.Increment();
  const Duration own = backoff(state_->failures[key]++, 5ms, longest);
  add_after(key, std::min(longest, std::max(own, state_->retry_limit.reserve(state_->loop.now()))));
}

void WorkQueue::forget(const Key& key) {
  state_->failures.erase(key);
}

Task<Key> WorkQueue::get() {
  if (!state_->queue.empty()) co_await state_->loop.yield();
  while (state_->queue.empty()) co_await state_->ready.wait();

  const std::pair<Key, MonoTime> next = std::move(state_->queue.front());
  const MonoTime now = state_->loop.now();
  state_->queue.pop_front();
  state_->dirty.erase(next.first);
  shrink_if_empty(state_->dirty);
  state_->running.emplace(next.first, now);
  state_->waited.Observe(to_seconds(now - next.second));
  co_return next.first;
}

void WorkQueue::done(const Key& key) {
  state_->worked.Observe(to_seconds(state_->loop.now() - state_->running.at(key)));
  state_->running.erase(key);
  if (state_->dirty.contains(key)) state_->push(key);
}

const std::string& WorkQueue::name() const {
  return state_->name;
}

std::size_t WorkQueue::depth() const {
  return state_->queue.size();
}

Duration WorkQueue::longest_running() const {
  Duration longest{};
  for (const auto& [key, since] : state_->running) longest = std::max(longest, state_->loop.now() - since);
  return longest;
}

}  // namespace claimkeeper::informers

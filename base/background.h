// Background threads for calls that may hang in the kernel or wait for a peer, such as statfs() on
// a dead NFS server.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>

#include "base/clock.h"
#include "base/faults.h"

namespace cgmeter {

/// A queue of jobs, and the threads that run them. A thread lives only while the queue has jobs,
/// and is never joined. So a job must own everything that it uses.
class Workers {
 public:
  enum class Place { first, last };

  explicit Workers(Faults& faults);

  /// The job is dropped if `stop` has been requested before it starts.
  void queue(std::function<void()> job, std::stop_token stop, Place place);
  /// Starts a thread for each queued job, but no more than `most`. Reports a fault if that fails.
  void start_threads(size_t most);
  /// The number of threads, including the threads that are stuck in a job.
  size_t threads() const;
  /// The time since a thread last started, or finished a job.
  Clock::duration time_without_progress() const;

 private:
  struct Shared;

  Faults& faults_;
  std::shared_ptr<Shared> shared_;
};

/// The latest result of a call that is repeatedly run on Workers. Only the thread that owns a
/// BackgroundValue may use it. The destructor asks the call in progress to stop.
template <typename Value>
class BackgroundValue {
 public:
  using Call = std::function<Result<Value>(const std::stop_token&)>;
  struct Outcome {
    Result<Value> result;
    Clock::time_point began;
    Clock::time_point ended;
  };

  BackgroundValue() = default;
  BackgroundValue(const BackgroundValue&) = delete;
  BackgroundValue& operator=(const BackgroundValue&) = delete;
  ~BackgroundValue() { stop_.request_stop(); }

  /// Queues the call, unless a call is pending or the previous call ended less than `pause` ago.
  /// Returns whether the call was queued.
  bool refresh(Workers& workers, Clock::duration pause, Call call,
               Workers::Place place = Workers::Place::last) {
    if (pending_.valid() || (latest_ && Clock::now() < latest_->ended + pause)) return false;
    const auto task = std::make_shared<std::packaged_task<Outcome()>>(
        [call = std::move(call), stop = stop_.get_token()] {
          const Clock::time_point began = Clock::now();
          return Outcome{call(stop), began, Clock::now()};
        });
    pending_ = task->get_future();
    queued_at_ = Clock::now();
    workers.queue([task] { (*task)(); }, stop_.get_token(), place);
    return true;
  }

  /// Returns false if a call is still pending at the deadline.
  bool wait_until(Clock::time_point deadline) const {
    return !pending_.valid() || pending_.wait_until(deadline) == std::future_status::ready;
  }
  /// Moves a finished call's outcome to latest(). Returns whether a call had finished.
  bool receive() {
    if (!pending_.valid() || !wait_until({})) return false;
    latest_ = pending_.get();
    return true;
  }

  const std::optional<Outcome>& latest() const { return latest_; }
  /// The time since the pending call was queued. 0 if no call is pending, as after receive() has
  /// taken the outcome.
  Clock::duration pending_for() const {
    return pending_.valid() ? Clock::now() - queued_at_ : Clock::duration::zero();
  }

 private:
  std::stop_source stop_;
  std::future<Outcome> pending_;
  Clock::time_point queued_at_;
  std::optional<Outcome> latest_;
};

}  // namespace cgmeter

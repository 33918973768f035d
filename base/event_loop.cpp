#include "base/event_loop.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "base/result.h"

namespace cgmeter {

EventLoop::EventLoop() : wakeup_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wakeup_) throw Failure(system_error(errno, "eventfd"));
  watched_[wakeup_.get()] = {[this] { run_posted(); }};
}

void EventLoop::run() {
  while (!stopping_) {
    wait_and_dispatch(Urgency::normal, milliseconds_to_next_timer());
    run_due_timers(Urgency::normal);
  }
  stopping_ = false;
}

void EventLoop::run_urgent() {
  constexpr std::chrono::milliseconds kShortestPause{1};
  const auto began = Clock::now();
  wait_and_dispatch(Urgency::urgent, 0);
  run_due_timers(Urgency::urgent);
  const auto ended = Clock::now();
  urgent_work_due_ = ended + std::max<Clock::duration>(kShortestPause, ended - began);
}

void EventLoop::post(Callback callback) {
  {
    const std::lock_guard lock(posted_mutex_);
    posted_.push_back(std::move(callback));
  }
  retry_interrupted([&] { return ::eventfd_write(wakeup_.get(), 1); });
}

int EventLoop::milliseconds_to_next_timer() const {
  if (deadlines_.empty()) return -1;
  const auto wait =
      std::chrono::ceil<std::chrono::milliseconds>(deadlines_.begin()->first - Clock::now());
  return static_cast<int>(std::clamp<int64_t>(wait.count(), 0, 3'600'000));
}

void EventLoop::wait_and_dispatch(Urgency least, int timeout_ms) {
  std::vector<pollfd> polled;
  for (const auto& [fd, watch] : watched_) {
    if (watch.urgency >= least) polled.push_back({fd, POLLIN, 0});
  }
  if (::poll(polled.data(), polled.size(), timeout_ms) < 0) {
    // Back off after an error such as ENOMEM, so that the loop doesn't spin.
    if (errno != EINTR) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return;
  }
  for (const pollfd& entry : polled) {
    const auto found = watched_.find(entry.fd);
    if (entry.revents == 0 || found == watched_.end()) continue;
    const Callback callback = found->second.callback;  // copied: it may destroy its own FdWatch
    callback();
  }
}

void EventLoop::run_posted() {
  eventfd_t ignored = 0;
  ::eventfd_read(wakeup_.get(), &ignored);
  std::vector<Callback> callbacks;
  {
    const std::lock_guard lock(posted_mutex_);
    callbacks.swap(posted_);
  }
  const CpuMeter asked_for(nullptr);
  for (const Callback& callback : callbacks) callback();
}

void EventLoop::run_due_timers(Urgency least) {
  const auto now = Clock::now();  // read once, so a rearming timer can't starve descriptors
  for (auto next = deadlines_.begin(); next != deadlines_.end() && next->first < now;) {
    Timer& timer = *(next++)->second;
    if (timer.urgency_ < least) continue;
    timer.cancel();
    timer.callback_();
    next = deadlines_.begin();  // the callback may have cancelled others
  }
}

FdWatch::FdWatch(EventLoop& loop, int fd, EventLoop::Callback callback, Urgency urgency)
    : loop_(loop), fd_(fd) {
  loop_.watched_[fd] = {std::move(callback), urgency};
}

void Timer::arm(Clock::duration delay) {
  const auto deadline = Clock::now() + std::max(delay, Clock::duration::zero());
  if (entry_ && (*entry_)->first <= deadline) return;
  cancel();
  entry_ = loop_.deadlines_.emplace(deadline, this);
}

void Timer::cancel() {
  if (entry_) loop_.deadlines_.erase(*entry_);
  entry_.reset();
}

}  // namespace cgmeter

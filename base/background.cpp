#include "base/background.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

namespace cgmeter {

struct Workers::Shared {
  struct Job {
    std::function<void()> run;
    std::stop_token stop;
  };

  std::mutex mutex;
  std::deque<Job> queue;
  size_t threads = 0;
  Clock::time_point progress;

  void work() {
    std::unique_lock lock(mutex);
    while (!queue.empty()) {
      const Job job = std::move(queue.front());
      queue.pop_front();
      lock.unlock();
      if (!job.stop.stop_requested()) job.run();
      lock.lock();
      progress = Clock::now();
    }
    --threads;
  }
};

Workers::Workers(Faults& faults) : faults_(faults), shared_(std::make_shared<Shared>()) {}

void Workers::queue(std::function<void()> job, std::stop_token stop, Place place) {
  const std::lock_guard lock(shared_->mutex);
  shared_->queue.insert(place == Place::first ? shared_->queue.begin() : shared_->queue.end(),
                        {std::move(job), std::move(stop)});
}

void Workers::start_threads(size_t most) {
  const std::lock_guard lock(shared_->mutex);
  std::erase_if(shared_->queue, [](const Shared::Job& job) { return job.stop.stop_requested(); });
  try {
    for (size_t i = 0; i < std::min(most, shared_->queue.size()); ++i) {
      std::thread([shared = shared_] { shared->work(); }).detach();
      ++shared_->threads;
      shared_->progress = Clock::now();
    }
  } catch (const std::system_error& failure) {
    faults_.report(Fault::thread, system_error(failure.code().value(), "can't start a thread"));
  }
}

size_t Workers::threads() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->threads;
}

Clock::duration Workers::time_without_progress() const {
  const std::lock_guard lock(shared_->mutex);
  return Clock::now() - shared_->progress;
}

}  // namespace cgmeter

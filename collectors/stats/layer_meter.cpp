#include "collectors/stats/layer_meter.h"

#include <atomic>
#include <deque>
#include <mutex>

#include "base/cpu_time.h"
#include "base/event_loop.h"
#include "collectors/kernel/detached.h"

namespace cgmeter {
namespace {

constexpr std::chrono::minutes kWalkPause{1};
/// When no walk has ended for so long, one is hung or huge, and the others get another thread.
constexpr std::chrono::seconds kWalkHelpAfter{10};
constexpr size_t kMaxWalkers = 4;

/// Keeps the calling thread to a tenth of a CPU.
class WalkThrottle {
 public:
  void step() {
    constexpr unsigned kStepsBetweenSleeps = 512;
    constexpr int kSleepFactor = 9;
    if (++steps_ % kStepsBetweenSleeps != 0) return;
    const std::chrono::nanoseconds used = cpu_time();
    std::this_thread::sleep_for(kSleepFactor * (used - std::exchange(cpu_at_last_sleep_, used)));
  }

 private:
  unsigned steps_ = 0;
  std::chrono::nanoseconds cpu_at_last_sleep_ = cpu_time();
};

}  // namespace

/// Its results are guarded by Shared::mutex.
struct LayerMeter::Layer {
  std::vector<std::string> directories;
  StorageWalk walk = nullptr;
  std::atomic<bool> wanted = true;
  bool pending = false;
  Clock::time_point due;
  std::optional<StorageUsage> usage;
  std::optional<Error> error;
};

struct LayerMeter::Shared {
  std::string rootfs;  // never changes
  std::mutex mutex;
  std::deque<std::shared_ptr<Layer>> waiting;
  size_t walkers = 0;
  Clock::time_point progress;

  void work() {
    WalkThrottle throttle;
    std::unique_lock lock(mutex);
    while (!waiting.empty()) {
      const std::shared_ptr<Layer> layer = std::move(waiting.front());
      waiting.pop_front();
      if (!layer->wanted) continue;
      lock.unlock();
      const auto measured = layer->walk(layer->directories, rootfs, [&] {
        throttle.step();
        return layer->wanted.load();
      });
      lock.lock();
      progress = Clock::now();
      layer->pending = false;
      layer->due = progress + kWalkPause;
      layer->usage = measured ? std::optional(*measured) : std::nullopt;
      if (!measured) layer->error = measured.error();
    }
    --walkers;
  }
};

LayerMeter::LayerMeter(const std::string& rootfs, Faults& faults)
    : faults_(faults), shared_(std::make_shared<Shared>()) {
  shared_->rootfs = rootfs;
}

LayerMeter::~LayerMeter() {
  for (const auto& [cgroup, layer] : layers_) layer->wanted = false;
}

std::optional<StorageUsage> LayerMeter::latest(const Cgroup& cgroup,
                                               const std::vector<std::string>& directories,
                                               StorageWalk walk) {
  std::shared_ptr<Layer>& layer = layers_[&cgroup];
  if (!layer || layer->directories != directories) {
    if (layer) layer->wanted = false;
    layer = std::make_shared<Layer>();
    layer->directories = directories;
    layer->walk = walk;
  }
  const std::lock_guard lock(shared_->mutex);
  if (!layer->pending && Clock::now() >= layer->due) {
    layer->pending = true;
    shared_->waiting.push_back(layer);
  }
  // A layer that is not mounted here, or that we may not read, is simply unknown.
  const auto error = std::exchange(layer->error, std::nullopt);
  if (error && error->code != ENOENT && error->code != EACCES)
    faults_.count(Fault::layer_walk, *error);
  return layer->usage;
}

void LayerMeter::dispatch() {
  const std::lock_guard lock(shared_->mutex);
  std::erase_if(shared_->waiting, [](const auto& layer) { return !layer->wanted; });
  const auto now = Clock::now();
  if (shared_->waiting.empty() || shared_->walkers == kMaxWalkers) return;
  if (shared_->walkers > 0 && now - shared_->progress < kWalkHelpAfter) return;
  shared_->progress = now;
  if (start_detached([shared = shared_] { shared->work(); }, faults_)) ++shared_->walkers;
}

void LayerMeter::forget(const Cgroup& cgroup) {
  if (const auto entry = layers_.extract(&cgroup)) entry.mapped()->wanted = false;
}

}  // namespace cgmeter

#include "collectors/stats/storage/layer_meter.h"

#include <atomic>
#include <deque>
#include <mutex>

#include "base/event_loop.h"
#include "collectors/kernel/detached.h"

namespace cgmeter {
namespace {

constexpr std::chrono::minutes kWalkPause{1};
/// When no walk has ended for so long, one is hung or huge, and the others get another thread.
constexpr std::chrono::seconds kWalkHelpAfter{10};
constexpr size_t kMaxWalkers = 4;

constexpr std::chrono::milliseconds kWalkBurst{100};

/// Keeps the calling thread within an account.
class WalkThrottle {
 public:
  explicit WalkThrottle(CpuAccount& account) : account_(account) {}

  void step() {
    constexpr unsigned kStepsBetweenCharges = 512;
    if (++steps_ % kStepsBetweenCharges != 0) return;
    meter_.emplace(&account_);  // which ends the earlier meter first
    while (account_.is_exhausted()) std::this_thread::sleep_for(account_.pause(kWalkBurst / 10));
  }

 private:
  CpuAccount& account_;
  unsigned steps_ = 0;
  std::optional<CpuMeter> meter_{std::in_place, &account_};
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
  explicit Shared(const CollectorContext& context)
      : rootfs(context.settings.paths.rootfs),
        cpu(context.loop.cpu_budget(), kWalkBurst),
        memory{context.settings.memory.walks} {}

  const std::string rootfs;
  CpuAccount cpu;
  WalkMemory memory;
  std::mutex mutex;
  std::deque<std::shared_ptr<Layer>> waiting;
  size_t walkers = 0;
  Clock::time_point progress;

  void work() {
    WalkThrottle throttle(cpu);
    std::unique_lock lock(mutex);
    while (!waiting.empty()) {
      const std::shared_ptr<Layer> layer = std::move(waiting.front());
      waiting.pop_front();
      if (!layer->wanted) continue;
      lock.unlock();
      const auto keep_going = [&] {
        throttle.step();
        return layer->wanted.load();
      };
      const auto measured = layer->walk(layer->directories, {rootfs, memory, keep_going});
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

LayerMeter::LayerMeter(const CollectorContext& context)
    : faults_(context.faults), shared_(std::make_shared<Shared>(context)) {}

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

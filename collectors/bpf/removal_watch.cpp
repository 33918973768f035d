#include "collectors/bpf/removal_watch.h"

#include <linux/magic.h>
#include <removals.skel.h>
#include <sys/vfs.h>

#include <cstring>

#include "collectors/bpf/removal_ledger.h"
#include "collectors/bpf/skeleton.h"
#include "collectors/kernel/selinux.h"

namespace cgmeter {
namespace {

class RemovalWatch final : public RemovalSource {
 public:
  RemovalWatch(Skeleton<removals_bpf> program, Faults& faults)
      : program_(std::move(program)), faults_(faults) {}

  /// Returns 0 or an errno.
  int listen(EventLoop& loop) {
    const int map = ::bpf_map__fd(program_->maps.records);
    ring_.reset(::ring_buffer__new(map, on_record, &ledger_, nullptr));
    if (!ring_) return errno;
    readable_.emplace(
        loop, map, [this] { drain(); }, Urgency::urgent);
    return 0;
  }

  std::optional<RemovedCounts> take(uint64_t id) override {
    drain();
    return ledger_.take(id);
  }

 private:
  static int on_record(void* ledger, void* data, size_t size) {
    removal_record record{};
    std::memcpy(&record, data, std::min(size, sizeof record));
    static_cast<RemovalLedger*>(ledger)->add(record);
    return 0;
  }

  void drain() {
    ::ring_buffer__consume(ring_.get());
    const uint64_t lost = program_->bss->lost;
    if (lost == lost_) return;
    faults_.count(Fault::final_counts,
                  {ENOBUFS, "too many cgroups were removed at once: some get no final figures"},
                  lost - std::exchange(lost_, lost));
  }

  Skeleton<removals_bpf> program_;
  Faults& faults_;
  RemovalLedger ledger_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_{nullptr, ::ring_buffer__free};
  std::optional<FdWatch> readable_;
  uint64_t lost_ = 0;
};

}  // namespace

bool wants_removals_watched(const Settings& settings) {
  struct statfs filesystem {};
  return settings.cgroups.bpf &&
         std::ranges::any_of(std::array{"cpu", "memory", "diskio", "pids"},
                             [&](const char* name) { return settings.collects(name); }) &&
         ::statfs(settings.paths.cgroupfs.c_str(), &filesystem) == 0 &&
         filesystem.f_type == CGROUP2_SUPER_MAGIC;
}

Result<std::unique_ptr<RemovalSource>> watch_removals(const CollectorContext& context) {
  auto program = load_skeleton<removals_bpf>([](removals_bpf& /*opened*/) { return 0; });
  if (!program) {
    return with_selinux_remedy(
        {program.error().code, program.error().message,
         "that needs Linux 5.19 with BTF, and root or CAP_BPF and CAP_PERFMON"},
        context.settings.paths);
  }
  auto watch = std::make_unique<RemovalWatch>(std::move(*program), context.faults);
  if (const int error = watch->listen(context.loop))
    return system_error(error, "can't map the BPF program's ring buffer");
  return std::unique_ptr<RemovalSource>(std::move(watch));
}

}  // namespace cgmeter

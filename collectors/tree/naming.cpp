#include "collectors/tree/naming.h"

#include <algorithm>
#include <vector>

#include "base/log.h"
#include "collectors/kernel/selinux.h"
#include "collectors/tree/tree.h"

namespace cgmeter {
namespace {

constexpr std::chrono::milliseconds kNameRetryPause{50};
constexpr std::chrono::milliseconds kNameRetryBurst{50};

/// A pod's name comes from its containers, including unselected ones.
bool needs_name(const Cgroup& cgroup) {
  if (cgroup.role.kind == CgroupRole::plain) return false;
  return cgroup.selected ||
         (cgroup.parent->selected && cgroup.parent->role.kind == CgroupRole::pod);
}

}  // namespace

Naming::Naming(const Settings& settings, MountTable& mounts, EventLoop& loop, Faults& faults,
               CgroupObservers& observers)
    : paths_(settings.paths),
      observers_(observers),
      dropped_labels_(settings.metrics.dropped_labels),
      resolver_(settings.paths, settings.runtime, mounts, loop, faults,
                Tenants(loop.cpu_budget(), settings.memory.tenant_labels)),
      retries_(loop.cpu_budget(), kNameRetryBurst),
      retry_timer_(
          loop, [this] { retry_unnamed(); }, Urgency::urgent) {}

void Naming::added(const Cgroup& cgroup) {
  look_up(cgroup);
  if (needs_name(cgroup) && !cgroup.container && !cgroup.found_at_start) {
    name_deadlines_[&cgroup] = Clock::now() + ContainerResolver::kStartingTime;
    retry_timer_.arm(kNameRetryPause);
  }
}

void Naming::changed(const Cgroup& cgroup, std::string_view file) {
  if (file == "cgroup.procs" && !cgroup.container) look_up(cgroup);  // the container is starting
}

void Naming::removed(const Cgroup& cgroup) {
  if (!cgroup.container) look_up(cgroup);
  if (cgroup.role.kind != CgroupRole::plain) resolver_.forget(cgroup.id);
}

void Naming::refresh(const Cgroup& cgroup) {
  look_up(cgroup);
  const bool unnamed = cgroup.selected && cgroup.role.kind == CgroupRole::container &&
                       !cgroup.container && !awaits_name(cgroup);
  if (unnamed && !std::exchange(warned_of_unnamed_, true)) {
    log::write(log::Level::warn, missing_names("the container " + cgroup.id, paths_).text());
  }
}

void Naming::look_up(const Cgroup& cgroup) {
  if (!needs_name(cgroup)) return;
  auto container = resolver_.find(cgroup.id, cgroup.role);
  if (container == cgroup.container) return;
  CgroupTree::set_container(cgroup, std::move(container), dropped_labels_);
  name_deadlines_.erase(&cgroup);
  observers_.named(cgroup);
}

void Naming::retry_unnamed() {
  const auto now = Clock::now();
  std::erase_if(name_deadlines_, [&](const auto& entry) { return entry.second <= now; });
  std::vector<const Cgroup*> waiting;
  waiting.reserve(name_deadlines_.size());
  for (const auto& [cgroup, deadline] : name_deadlines_) waiting.push_back(cgroup);
  // Retry the newest cgroups first. A runtime writes a real container's state within moments, so an
  // older cgroup is less likely ever to get a name.
  std::ranges::sort(waiting, std::greater(), &Cgroup::instance);
  for (const Cgroup* cgroup : waiting) {
    if (retries_.is_exhausted()) break;
    const CpuMeter meter(&retries_);
    look_up(*cgroup);
  }
  if (!name_deadlines_.empty())
    retry_timer_.arm(std::max<Clock::duration>(kNameRetryPause, retries_.pause()));
}

Error missing_names(const std::string& which, const Paths& paths) {
  return with_selinux_remedy(
      {EACCES, "no name for " + which,
       "Let cgmeter read the runtime's state: run as root, mount the state directory below "
       "--path.rootfs, and if it has been moved, set --runtime.docker-root or "
       "--runtime.containerd-state"},
      paths);
}

}  // namespace cgmeter

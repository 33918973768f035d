#include "collectors/tree/naming.h"

#include <algorithm>
#include <vector>

#include "metrics/labels.h"

namespace cgmeter {
namespace {

constexpr std::chrono::milliseconds kNameRetryPause{50};

std::shared_ptr<const Subject> make_subject(const Cgroup& cgroup) {
  static const Container kUnnamed;
  const Container& known = cgroup.container ? *cgroup.container : kUnnamed;
  Subject subject{cgroup.id,       known.name, known.image,
                  known.container, known.pod,  known.pod_namespace};
  append_label(subject.labels, "container", known.container);
  for (const auto& [name, value] : known.labels) append_label(subject.labels, name, value);
  append_label(subject.labels, "id", cgroup.id);
  append_label(subject.labels, "image", known.image);
  append_label(subject.labels, "name", known.name);
  append_label(subject.labels, "namespace", known.pod_namespace);
  append_label(subject.labels, "pod", known.pod);
  return std::make_shared<const Subject>(std::move(subject));
}

/// A pod learns its name from its containers, even from those that are not reported on.
bool needs_name(const Cgroup& cgroup) {
  if (cgroup.role.kind == CgroupRole::plain) return false;
  return cgroup.selected ||
         (cgroup.parent->selected && cgroup.parent->role.kind == CgroupRole::pod);
}

}  // namespace

Naming::Naming(const Settings& settings, MountTable& mounts, EventLoop& loop, Faults& faults)
    : directory_(settings.paths, settings.runtime, mounts, faults),
      retry_timer_(loop, [this] { retry_held(); }) {}

void Naming::added(Cgroup& cgroup) {
  cgroup.names = make_subject(cgroup);
  look_up(cgroup);
  if (needs_name(cgroup) && !cgroup.container && !cgroup.found_at_start) {
    held_until_[&cgroup] = Clock::now() + ContainerDirectory::kStartingTime;
    retry_timer_.arm(kNameRetryPause);
  }
}

void Naming::changed(Cgroup& cgroup, std::string_view file) {
  if (file == "cgroup.procs" && !cgroup.container) look_up(cgroup);  // it is being started
}

void Naming::removed(Cgroup& cgroup) {
  if (!cgroup.container) look_up(cgroup);
  held_until_.erase(&cgroup);
  if (cgroup.role.kind != CgroupRole::plain) directory_.forget(cgroup.id);
}

void Naming::refresh(Cgroup& root) {
  for (auto& [name, child] : root.children) refresh(*child);
  look_up(root);
}

void Naming::look_up(Cgroup& cgroup) {
  if (!needs_name(cgroup)) return;
  auto container = directory_.find(cgroup.id, cgroup.role);
  if (container == cgroup.container) return;
  cgroup.container = std::move(container);
  cgroup.names = make_subject(cgroup);
  held_until_.erase(&cgroup);
}

void Naming::retry_held() {
  const auto began = Clock::now();
  std::erase_if(held_until_, [&](const auto& held) { return held.second <= began; });
  std::vector<Cgroup*> waiting;
  waiting.reserve(held_until_.size());
  for (const auto& [cgroup, deadline] : held_until_) waiting.push_back(cgroup);
  for (Cgroup* cgroup : waiting) look_up(*cgroup);
  if (held_until_.empty()) return;
  retry_timer_.arm(std::max<Clock::duration>(kNameRetryPause, 10 * (Clock::now() - began)));
}

}  // namespace cgmeter

#include "collectors/tree/cgroup.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"

namespace cgmeter {
namespace {

SubjectKind kind_of(const Cgroup& cgroup) {
  if (cgroup.is_root()) return SubjectKind::root;
  if (cgroup.role.kind == CgroupRole::container) return SubjectKind::container;
  return cgroup.role.kind == CgroupRole::pod ? SubjectKind::pod : SubjectKind::cgroup;
}

bool is_dropped(std::string_view label, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [label](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), std::string(label).c_str(), 0) == 0;
  });
}

/// Where --metrics.drop-labels hides a name, the name from the cgroup's path replaces it.
std::string workload_name(const Cgroup& cgroup, const Container& known, const Identity& shown) {
  if (known.name.empty()) return cgroup.workload.name;
  if (known.pod.empty()) return shown.name.empty() ? cgroup.workload.name : shown.name;
  std::vector<std::string> parts{
      shown.pod_namespace, shown.pod,
      known.container.empty() ? std::string(kSandboxName) : shown.container};
  const bool lacks_part = std::erase(parts, "") > 0;
  if (lacks_part) parts.push_back(cgroup.workload.name);
  return join(parts, "/");
}

/// A copy of the identity without the restart count label. Null if the identity has no such label.
std::shared_ptr<const Identity> without_restart_count(const Identity& identity) {
  std::vector<Label> pairs = identity.labels.pairs();
  const auto is_count = [](const Label& label) {
    return label.name == "container_label_restartcount";
  };
  if (std::erase_if(pairs, is_count) == 0) return nullptr;
  auto steady = std::make_shared<Identity>(identity);
  steady->labels = {};
  for (const auto& [name, value] : pairs) steady->labels.add_valid(name, value);
  return steady;
}

void add_parts(const Cgroup& cgroup, std::vector<const Cgroup*>& parts) {
  for (const auto& [name, child] : cgroup.children) {
    if (child->workload.encloses()) continue;
    parts.push_back(child.get());
    add_parts(*child, parts);
  }
}

}  // namespace

std::shared_ptr<const Identity> make_identity(const Cgroup& cgroup,
                                              const std::vector<std::string>& dropped_labels) {
  static const Container kUnnamed;
  const Container& known = cgroup.container ? *cgroup.container : kUnnamed;
  const auto shown = [&](std::string_view label, const std::string& value) {
    return is_dropped(label, dropped_labels) ? std::string() : value;
  };
  auto identity = std::make_shared<Identity>(
      Identity{cgroup.id, shown("name", known.name), shown("image", known.image),
               shown("container", known.container), shown("pod", known.pod),
               shown("namespace", known.pod_namespace), kind_of(cgroup), cgroup.role.id,
               cgroup.instance, known.started ? known.started : cgroup.created});
  LabelSet labels{{"container", identity->container}};
  for (const auto& [name, value] : known.labels.pairs()) {
    if (!is_dropped(name, dropped_labels)) labels.add_valid(name, value);
  }
  labels.add({{"id", cgroup.id},
              {"image", identity->image},
              {"name", identity->name},
              {"namespace", identity->pod_namespace},
              {"pod", identity->pod}});
  identity->labels = labels;  // a copy has no spare capacity
  identity->workload_kind = cgroup.workload.kind;
  identity->workload = workload_name(cgroup, known, *identity);
  identity->runtime = known.runtime;
  identity->is_sandbox = is_sandbox(cgroup);
  if (!known.keys.empty()) identity->runtime_keys = {cgroup.container, &known.keys};
  if (known.is_docker) identity->across_restarts = without_restart_count(*identity);
  return identity;
}

bool is_sandbox(const Cgroup& cgroup) {
  return cgroup.role.kind == CgroupRole::container && cgroup.container &&
         names_sandbox(cgroup.container->pod, cgroup.container->container);
}

bool belongs_to_pod(const Cgroup& cgroup) {
  return cgroup.role.kind == CgroupRole::pod ||
         (cgroup.container && !cgroup.container->pod.empty());
}

const Cgroup& owner_of(const Cgroup& cgroup) {
  for (const Cgroup* above = &cgroup; above != nullptr; above = above->parent) {
    if (above->workload.encloses()) return above->selected ? *above : cgroup;
  }
  return cgroup;
}

std::vector<const Cgroup*> parts_of(const Cgroup& owner) {
  std::vector<const Cgroup*> parts;
  if (owner.workload.encloses() && owner.selected) add_parts(owner, parts);
  return parts;
}

const Cgroup* payload_of(const Cgroup& container) {
  if (container.role.kind != CgroupRole::container) return nullptr;
  const auto child = container.children.find("container");
  return child == container.children.end() ? nullptr : child->second.get();
}

bool is_payload(const Cgroup& cgroup) {
  return cgroup.parent != nullptr && cgroup.parent->role.kind == CgroupRole::container &&
         cgroup.id.ends_with("/container");
}

}  // namespace cgmeter

#include "collectors/tree/cgroup.h"

#include <fnmatch.h>

#include <algorithm>

namespace cgmeter {
namespace {

SubjectKind kind_of(const Cgroup& cgroup) {
  if (cgroup.is_root()) return SubjectKind::root;
  if (cgroup.role.kind == CgroupRole::container) return SubjectKind::container;
  return cgroup.role.kind == CgroupRole::pod ? SubjectKind::pod : SubjectKind::cgroup;
}

std::string workload_name(const Cgroup& cgroup, const Container& known) {
  if (known.name.empty()) return cgroup.workload.name;
  if (known.pod.empty()) return known.name;
  return known.pod_namespace + "/" + known.pod + "/" +
         (known.container.empty() ? "POD" : known.container);
}

/// Null unless the identity has a restart count.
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

LabelSet without_labels(const LabelSet& labels, const std::vector<std::string>& patterns) {
  LabelSet rest;
  for (const Label& label : labels.pairs()) {
    const auto matches = [name = std::string(label.name)](const std::string& pattern) {
      return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    if (std::ranges::none_of(patterns, matches)) rest.add_valid(label.name, label.value);
  }
  return rest;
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
  LabelSet labels{{"container", known.container}};
  labels.add(known.labels);
  labels.add({{"id", cgroup.id},
              {"image", known.image},
              {"name", known.name},
              {"namespace", known.pod_namespace},
              {"pod", known.pod}});
  if (!dropped_labels.empty()) labels = without_labels(labels, dropped_labels);
  auto identity = std::make_shared<Identity>(
      Identity{cgroup.id, known.name, known.image, known.container, known.pod, known.pod_namespace,
               kind_of(cgroup), cgroup.role.id, cgroup.instance,
               known.started ? known.started : cgroup.created, labels, cgroup.workload.kind,
               workload_name(cgroup, known)});
  identity->runtime = known.runtime;
  if (!known.keys.empty()) identity->runtime_keys = {cgroup.container, &known.keys};
  if (known.is_dockers) identity->across_restarts = without_restart_count(*identity);
  return identity;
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

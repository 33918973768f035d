#include "collectors/tree/cgroup.h"

namespace cgmeter {
namespace {

SubjectKind kind_of(const Cgroup& cgroup) {
  if (cgroup.is_root()) return SubjectKind::root;
  if (cgroup.role.kind == CgroupRole::container) return SubjectKind::container;
  return cgroup.role.kind == CgroupRole::pod ? SubjectKind::pod : SubjectKind::cgroup;
}

}  // namespace

std::shared_ptr<const Identity> make_identity(const Cgroup& cgroup) {
  static const Container kUnnamed;
  const Container& known = cgroup.container ? *cgroup.container : kUnnamed;
  LabelSet labels{{"container", known.container}};
  labels.add(known.labels);
  labels.add({{"id", cgroup.id},
              {"image", known.image},
              {"name", known.name},
              {"namespace", known.pod_namespace},
              {"pod", known.pod}});
  return std::make_shared<const Identity>(
      Identity{cgroup.id, known.name, known.image, known.container, known.pod, known.pod_namespace,
               kind_of(cgroup), cgroup.role.id, cgroup.instance,
               known.started ? known.started : cgroup.created, labels});
}

}  // namespace cgmeter

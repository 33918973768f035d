#include "collectors/tree/observers.h"

namespace cgmeter {

void CgroupObservers::added(const Cgroup& cgroup) {
  for (CgroupObserver* observer : observers_) observer->added(cgroup);
}

void CgroupObservers::changed(const Cgroup& cgroup, std::string_view file) {
  for (CgroupObserver* observer : observers_) observer->changed(cgroup, file);
}

void CgroupObservers::named(const Cgroup& cgroup) {
  for (CgroupObserver* observer : observers_) observer->named(cgroup);
}

void CgroupObservers::killed(const Cgroup& cgroup, uint64_t kills) {
  for (CgroupObserver* observer : observers_) observer->killed(cgroup, kills);
}

void CgroupObservers::removed(const Cgroup& cgroup) {
  for (CgroupObserver* observer : observers_) observer->removed(cgroup);
  for (CgroupObserver* container : containers_) container->removed(cgroup);
}

size_t CgroupObservers::lingering_bytes(const Cgroup& cgroup) const {
  size_t bytes = 0;
  for (const CgroupObserver* observer : observers_) bytes += observer->lingering_bytes(cgroup);
  return bytes;
}

void CgroupObservers::forget(const Cgroup& cgroup) {
  for (CgroupObserver* observer : observers_) observer->forget(cgroup);
  for (CgroupObserver* container : containers_) container->forget(cgroup);
}

}  // namespace cgmeter

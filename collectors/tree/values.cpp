#include "collectors/tree/values.h"

namespace cgmeter {

void CgroupValues::report_garbled(const Cgroup& cgroup, std::string_view file) {
  faults_.report("cgroup_parse",
                 {0, std::string(file) + " of cgroup " + cgroup.id + " is empty or garbled"});
}

}  // namespace cgmeter

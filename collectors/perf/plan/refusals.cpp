#include "collectors/perf/plan/refusals.h"

#include "collectors/kernel/paranoid.h"
#include "collectors/kernel/selinux.h"

namespace cgmeter {

bool is_permission_error(int error) {
  return error == EACCES || error == EPERM;
}

Error permission_error(const std::string& what, const Paths& paths) {
  if (Error error = with_selinux_remedy({EACCES, what}, paths); !error.remedy.empty()) return error;
  const Paranoid paranoid(paths.procfs);
  const std::string cause = what + ": kernel.perf_event_paranoid is " + paranoid.text();
  if (paranoid.demands_sys_admin()) {
    return {EACCES, cause + ", which demands CAP_SYS_ADMIN",
            "Run as root, or set it to 2 and grant CAP_PERFMON; on Kubernetes use the sys-admin "
            "overlay or the Helm value sysAdmin=true"};
  }
  return {EACCES, cause,
          "Run as root or with CAP_PERFMON (CAP_SYS_ADMIN before Linux 5.8), under a seccomp "
          "profile that allows perf_event_open. Some runtimes' default profiles demand "
          "CAP_SYS_ADMIN too: on Kubernetes use the sys-admin overlay or the Helm value "
          "sysAdmin=true"};
}

std::optional<PerfPlan::Shortfall> explain_refusal(const std::string& event,
                                                   const std::vector<TriedMember>& tried,
                                                   Trial* trial, const Topology& topology,
                                                   const Paths& paths) {
  using Kind = PerfPlan::Shortfall::Kind;
  std::vector<Encoding> refused;
  int error = ENOENT;
  for (const TriedMember& each : tried) {
    if (each.member.event != event) continue;
    if (each.error == 0) return std::nullopt;
    refused.push_back(each.member.encoding);
    error = each.error;
  }
  const auto because = [&](Kind kind, Error why) {
    return PerfPlan::Shortfall{
        .kind = kind, .events = event, .why = std::move(why), .refused = refused};
  };
  if (trial == nullptr) {
    return because(Kind::unavailable,
                   {0, "cgmeter sees no mount of the cgroup hierarchy that has perf_event",
                    "Mount cgroup v2, or v1's perf_event. In a container, mount the host's below "
                    "--path.rootfs"});
  }
  if (is_permission_error(error) && !trial->may_count())
    return because(Kind::not_permitted, permission_error("no permission", paths));
  if (is_permission_error(error)) {
    return because(
        Kind::unsupported,
        {error, "the kernel refuses this event, though it lets cgmeter count others",
         "Some need CAP_SYS_ADMIN, and it refuses ftrace's own tracepoints to everyone"});
  }
  const bool needs_pmu = refused.empty() || refused.back().kind != PmuKind::software;
  if (needs_pmu && topology.core_pmus().empty() && error != ENOSYS) {
    return because(Kind::no_pmu, {0, "this host has no PMU for hardware events",
                                  "In a virtual machine, turn on the virtual PMU or choose an "
                                  "instance type that has one"});
  }
  return because(
      Kind::unsupported,
      system_error(error, "not supported here", "`cgmeter events` lists what this host can count"));
}

}  // namespace cgmeter

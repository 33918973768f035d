#include "daemon/privileges.h"

#include <sys/capability.h>
#include <sys/prctl.h>

#include <memory>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "collectors/kernel/paranoid.h"
#include "collectors/sched/collectors.h"
#include "daemon/subsystems/statistics.h"

namespace cgmeter {
namespace {

using Capabilities = std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)>;

bool has_capability(const Capabilities& capabilities, cap_value_t capability,
                    cap_flag_t how = CAP_PERMITTED) {
  cap_flag_value_t value = CAP_CLEAR;
  return ::cap_get_flag(capabilities.get(), capability, how, &value) == 0 && value == CAP_SET;
}

std::set<cap_value_t> needed_capabilities(const Settings& settings, const Capabilities& held) {
  // To read the state of rootless runtimes, and writable layers.
  std::set<cap_value_t> needed{has_capability(held, CAP_DAC_READ_SEARCH) ? CAP_DAC_READ_SEARCH
                                                                         : CAP_DAC_OVERRIDE};
  const auto mounts = read_file("/proc/self/mounts").or_absent();
  if (settings.collects("process") || (mounts && mounts->find("hidepid=") != std::string::npos)) {
    needed.insert(CAP_SYS_PTRACE);
  }
  if (settings.collects("perf")) {
    const bool may_use_bpf = settings.perf.backend != BackendChoice::cgroup;
    needed.insert(CAP_PERFMON);
    if (may_use_bpf) needed.insert(CAP_BPF);
    // CAP_SYS_ADMIN also replaces CAP_PERFMON and CAP_BPF if the kernel or runtime predates them.
    if (Paranoid("/proc").demands_sys_admin() || !has_capability(held, CAP_PERFMON) ||
        (may_use_bpf && !has_capability(held, CAP_BPF))) {
      needed.insert(CAP_SYS_ADMIN);
    }
  }
  // These BPF features keep CAP_BPF and CAP_PERFMON, but don't justify keeping CAP_SYS_ADMIN in
  // their place.
  if (wants_removals_watched(settings) || wants_bpf_reads(settings) ||
      needs_sched_program(settings) || settings.collects("blocking"))
    needed.insert({CAP_BPF, CAP_PERFMON});
  return needed;
}

}  // namespace

std::string perf_capabilities_in_effect() {
  const Capabilities held(::cap_get_proc(), ::cap_free);
  std::vector<std::string> names;
  for (const auto& [capability, name] : {std::pair{CAP_PERFMON, "CAP_PERFMON"},
                                         {CAP_BPF, "CAP_BPF"},
                                         {CAP_SYS_ADMIN, "CAP_SYS_ADMIN"}}) {
    if (held && has_capability(held, capability, CAP_EFFECTIVE)) names.emplace_back(name);
  }
  return names.empty() ? "none of CAP_PERFMON, CAP_BPF and CAP_SYS_ADMIN" : join(names, ", ");
}

void drop_unneeded_capabilities(const Settings& settings) {
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const Capabilities held(::cap_get_proc(), ::cap_free);
  const Capabilities kept(::cap_init(), ::cap_free);
  if (held && kept) {
    for (const cap_value_t capability : needed_capabilities(settings, held)) {
      if (!has_capability(held, capability)) continue;
      ::cap_set_flag(kept.get(), CAP_PERMITTED, 1, &capability, CAP_SET);
      ::cap_set_flag(kept.get(), CAP_EFFECTIVE, 1, &capability, CAP_SET);
    }
    if (::cap_set_proc(kept.get()) == 0) return;
  }
  log::write(log::Level::warn, system_error(errno, "can't drop capabilities").message);
}

}  // namespace cgmeter

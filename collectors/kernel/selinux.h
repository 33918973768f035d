#pragma once

#include "base/result.h"
#include "config/settings.h"

namespace cgmeter {

/// If `error` is a refusal and SELinux confines this process as a container, replaces its remedy:
/// that policy denies perf events, BPF and the runtimes' state, whatever the capabilities.
Error with_selinux_remedy(Error error, const Paths& paths);

}  // namespace cgmeter

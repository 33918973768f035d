#pragma once

#include "base/result.h"
#include "config/settings.h"

namespace cgmeter {

/// If `error` is EACCES or EPERM and SELinux confines this process as a container, replaces the
/// error's remedy. The container policy denies perf events, BPF and access to the runtimes' state
/// files, whatever capabilities the process has.
Error with_selinux_remedy(Error error, const Paths& paths);

}  // namespace cgmeter

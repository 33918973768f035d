#include "collectors/kernel/selinux.h"

#include "base/files.h"
#include "base/text.h"

namespace cgmeter {
namespace {

/// The TYPE of this process's label, USER:ROLE:TYPE:LEVEL. Empty without SELinux.
std::string own_selinux_type(const Paths& paths) {
  const Result<std::string> label = read_file(join_path(paths.procfs, "self/attr/current"));
  if (!label) return {};
  const std::string_view from_role = split_once(*label, ':').second;
  return std::string(split_once(split_once(from_role, ':').second, ':').first);
}

/// The policy may hide /sys/fs/selinux/enforce from a container, so an unreadable file counts as
/// enforcing.
bool selinux_is_permissive(const Paths& paths) {
  const Result<std::string> enforce = read_file(join_path(paths.sysfs, "fs/selinux/enforce"));
  return enforce && trim(*enforce) == "0";
}

}  // namespace

Error with_selinux_remedy(Error error, const Paths& paths) {
  if (error.code != EACCES && error.code != EPERM) return error;
  const std::string type = own_selinux_type(paths);
  const bool confined = type.starts_with("container_") && type != "container_runtime_t";
  if (!confined || selinux_is_permissive(paths)) return error;
  error.remedy = "SELinux confines cgmeter as " + type +
                 ", which no capability overrides. With Docker or Podman add --security-opt "
                 "label=disable; on Kubernetes use the selinux overlay or the Helm value "
                 "selinux=true, and on OpenShift the openshift overlay or openshift=true";
  return error;
}

}  // namespace cgmeter

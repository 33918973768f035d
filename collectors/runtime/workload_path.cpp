#include "collectors/runtime/workload_path.h"

#include <fmt/core.h>

#include <optional>

#include "base/text.h"
#include "collectors/runtime/cgroup_path.h"
#include "collectors/runtime/container.h"

namespace cgmeter {
namespace {

using MaybeRole = std::optional<WorkloadRole>;

/// The text between `prefix` and `suffix`. Nullopt if `text` lacks either, or nothing lies between.
std::optional<std::string_view> between(std::string_view text, std::string_view prefix,
                                        std::string_view suffix = {}) {
  if (text.size() <= prefix.size() + suffix.size()) return std::nullopt;
  if (!text.starts_with(prefix) || !text.ends_with(suffix)) return std::nullopt;
  return text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
}

/// systemd writes most punctuation in a unit's name as \xNN, and systemd and libvirt put a "_"
/// before a name that could be taken for a control file.
std::string unescape_unit(std::string_view name) {
  if (name.starts_with('_')) name.remove_prefix(1);
  std::string plain;
  while (!name.empty()) {
    const auto code = name.size() >= 4 && name.starts_with("\\x")
                          ? parse_unsigned(name.substr(2, 2), 16)
                          : std::nullopt;
    plain += code ? static_cast<char>(*code) : name.front();
    name.remove_prefix(code ? 4 : 1);
  }
  return plain;
}

/// Extracts NAME from libvirt's machine name, DRIVER-ID-NAME. USER- or embed-HASH- comes before the
/// ID unless the domain belongs to the system instance. Old versions of libvirt leave out the ID.
std::string libvirt_domain(std::string_view machine) {
  const std::string_view after_driver = split_once(machine, '-').second;
  std::string_view rest = after_driver;
  if (rest.starts_with("embed-")) rest = split_once(split_once(rest, '-').second, '-').second;
  while (!rest.empty()) {
    const auto [piece, after] = split_once(rest, '-');
    if (parse_unsigned(piece) && !after.empty()) return std::string(after);
    rest = after;
  }
  return std::string(after_driver);
}

/// A machine of systemd-machined or of libvirt.
WorkloadRole machine_role(std::string_view machine, WorkloadKind otherwise) {
  if (between(machine, "qemu-") || between(machine, "ch-")) {
    return {WorkloadKind::vm, libvirt_domain(machine)};
  }
  if (between(machine, "lxc-")) return {WorkloadKind::container, libvirt_domain(machine)};
  return {otherwise, std::string(machine)};
}

MaybeRole as_machine(std::string_view name, std::string_view parent) {
  using enum WorkloadKind;
  if (const auto machine = between(name, "machine-", ".scope"))
    return machine_role(*machine, container);
  if (const auto machine = between(name, "", ".libvirt-qemu")) return machine_role(*machine, vm);
  if (const auto machine = between(name, "", ".libvirt-lxc"))
    return machine_role(*machine, container);
  std::optional<std::string_view> guest = between(name, "systemd-vmspawn@", ".service");
  if (!guest && parent == "qemu.slice") guest = between(name, "", ".scope");  // Proxmox
  if (guest) return WorkloadRole{vm, std::string(*guest)};

  guest = between(name, "systemd-nspawn@", ".service");
  if (!guest) guest = between(name, "lxc.payload.");  // LXC since 4.0, and Incus
  if (!guest && (parent == "lxc" || parent == "lxc.payload")) guest = name;
  // A systemd-nspawn container that was started by hand. Podman's conmon scopes are in
  // machine.slice too, and are not containers.
  if (!guest && parent == "machine.slice" && !name.starts_with("libpod-")) {
    guest = between(name, "", ".scope");
  }
  return guest ? MaybeRole({container, std::string(*guest)}) : std::nullopt;
}

/// A Slurm job's cgroup is job_N. It lies below uid_N on v1, and below slurmstepd's scope on v2.
/// Since Slurm 26.05 the name on v2 is the job's unique ID instead: "s" and 13 digits in base 32.
MaybeRole as_slurm_job(std::string_view name, std::string_view parent) {
  constexpr size_t kUniqueIdLength = 14;
  const bool in_scope = parent.ends_with("slurmstepd.scope");
  if (!in_scope && !parse_unsigned(between(parent, "uid_").value_or(""))) return std::nullopt;
  std::string_view job = between(name, "job_").value_or("");
  if (in_scope && name.size() == kUniqueIdLength && name.starts_with('s')) {
    job = name;
  } else if (!parse_unsigned(job)) {
    return std::nullopt;
  }
  return WorkloadRole{WorkloadKind::job, fmt::format("slurm/{}", job)};
}

}  // namespace

WorkloadRole classify_workload(std::string_view path) {
  const CgroupRole role = classify_cgroup(path);
  if (role.kind == CgroupRole::container) {
    return {WorkloadKind::container, role.id.substr(0, kShortRuntimeIdLength)};
  }
  const std::string name = unescape_unit(last_component(path));
  const std::string_view parent = last_component(parent_cgroup(path));
  if (path == "/" || role.kind == CgroupRole::pod || name.ends_with(".slice") ||
      between(name, "user@", ".service") || name.ends_with("slurmstepd.scope")) {
    return {};
  }
  MaybeRole named = as_machine(name, parent);
  if (!named) named = as_slurm_job(name, parent);
  if (!named && (name.ends_with(".service") || name.ends_with(".scope"))) {
    named = {WorkloadKind::service, name};
  }
  if (!named) return {WorkloadKind::cgroup, std::string(path)};
  // Prefix the names in a user's subtree with the UID. A user can give a unit any name, and must
  // not be able to impersonate a system unit.
  if (const uid_t user = delegated_user(path)) named->name.insert(0, fmt::format("user@{}/", user));
  return *named;
}

}  // namespace cgmeter

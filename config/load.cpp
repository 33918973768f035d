#include "config/load.h"

#include "base/files.h"
#include "config/config_file.h"
#include "config/user_file.h"
#include "config/values.h"

namespace cgmeter {
namespace {

void check_directory(std::string& path, std::string_view flag) {
  if (path.empty()) return;
  path = join_path(path, "");
  const Fd directory = open_at(AT_FDCWD, path.c_str(), O_DIRECTORY | O_PATH);
  if (!directory) throw BadInput(system_error(errno, fmt::format("{}: {}", flag, path)).message);
}

std::string whole_value(const Assignment& given, const Settings& so_far) {
  if (given.kept == Assignment::nothing) return given.value;
  const ListenAddress was = parse_listen_address(so_far.web.listen_address);
  const ListenAddress now = parse_listen_address(given.value);
  return given.kept == Assignment::host ? join_host_port(was.host, std::to_string(now.port))
                                        : join_host_port(now.host, std::to_string(was.port));
}

void complete_paths(Paths& paths) {
  check_directory(paths.rootfs, "--path.rootfs");
  check_directory(paths.procfs, "--path.procfs");
  check_directory(paths.sysfs, "--path.sysfs");
  check_directory(paths.cgroupfs, "--path.cgroupfs");
  if (paths.rootfs.empty()) paths.rootfs = path_exists("/rootfs/proc") ? "/rootfs" : "/";
  if (paths.procfs.empty()) paths.procfs = join_path(paths.rootfs, "proc");
  if (paths.sysfs.empty()) {
    // A bind mount of the root that is not recursive has an empty sys.
    const auto entries = list_directory(join_path(paths.rootfs, "sys")).or_absent();
    paths.sysfs = entries && !entries->empty() ? join_path(paths.rootfs, "sys") : "/sys";
  }
  if (paths.cgroupfs.empty()) paths.cgroupfs = join_path(paths.sysfs, "fs/cgroup");
}

}  // namespace

Settings load_settings(const Flags& flags) {
  Settings settings;
  const auto apply = [&](const std::vector<Assignment>& assignments) {
    for (const Assignment& given : assignments) {
      located(given.place,
              [&] { find_option(given.option)->apply(settings, whole_value(given, settings)); });
    }
  };
  for (const Option& option : all_options()) option.apply(settings, option.default_value);
  apply(flags.implied);
  if (!flags.config_file.empty()) {
    apply(parse_config_file(read_user_file(flags.config_file), flags.config_file));
  }
  apply(flags.assignments);
  complete_paths(settings.paths);
  settings.notes = flags.notes;
  return settings;
}

}  // namespace cgmeter

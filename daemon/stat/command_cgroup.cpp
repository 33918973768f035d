#include "daemon/stat/command_cgroup.h"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>
#include <vector>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "collectors/kernel/proc_parse.h"

namespace cgmeter {
namespace {

std::vector<pid_t> processes_in(const std::string& directory) {
  std::vector<pid_t> pids;
  const auto text = read_file(directory + "/cgroup.procs");
  if (!text || !parse_pid_list(*text, pids)) return {};
  std::erase(pids, 0);  // a process of another PID namespace
  return pids;
}

/// The cgroup and all below it, children before their parents.
std::vector<std::string> subtree_of(const std::string& directory) {
  std::vector<std::string> all{directory};
  for (size_t i = 0; i < all.size(); ++i) {
    const auto children = list_directory(all[i], Entries::directories);
    if (!children) continue;
    for (const std::string& child : *children) all.push_back(join_path(all[i], child));
  }
  return {all.rbegin(), all.rend()};
}

/// Returns 0 or an errno.
int move_process(pid_t pid, const std::string& directory) {
  const Fd procs(::open((directory + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
  const std::string text = std::to_string(pid);
  return procs && ::write(procs.get(), text.data(), text.size()) >= 0 ? 0 : errno;
}

/// Removes `top` and its descendants, after moving their processes out. Returns 0 or an errno.
int empty_and_remove(const std::string& top, const std::string& caller_path) {
  int error = 0;
  for (const std::string& directory : subtree_of(top)) {
    for (const pid_t pid : processes_in(directory)) move_process(pid, caller_path);
    error = ::rmdir(directory.c_str()) == 0 || errno == ENOENT ? 0 : errno;
  }
  return error;
}

void remove_for_good(const std::string& path, const std::string& caller_path) {
  // rmdir can fail with EBUSY for a while: exiting processes can't be moved, and others may fork.
  constexpr int kAttempts = 300;
  constexpr std::chrono::milliseconds kPause{10};
  int error = empty_and_remove(path, caller_path);
  for (int attempt = 1; error == EBUSY && attempt < kAttempts; ++attempt) {
    std::this_thread::sleep_for(kPause);
    error = empty_and_remove(path, caller_path);
  }
  if (error != 0 && path_exists(path))
    log::write(log::Level::warn, system_error(error, "can't remove " + path).message);
}

/// The caller's cgroup in each hierarchy that is needed.
std::map<const Hierarchy*, std::string> callers_cgroups(const Mounts& mounts) {
  const std::string own = read_file("/proc/self/cgroup").or_throw();
  const bool has_v2 = mounts.of(Controller::unified) != nullptr;  // v2 accounts CPU time too
  std::map<const Hierarchy*, std::string> ids;
  for (const auto& [controller, name] :
       {std::pair{Controller::perf_event, "perf_event"},
        {has_v2 ? Controller::unified : Controller::cpuacct, "cpuacct"}}) {
    const Hierarchy* hierarchy = mounts.of(controller);
    if (hierarchy == nullptr || !hierarchy->real) continue;
    const std::string id = find_own_cgroup(own, hierarchy->v2 ? "" : name);
    // In a cgroup namespace the path may be relative to another root than this mount's.
    const auto pids = processes_in(join_path(hierarchy->path, id));
    ids[hierarchy] = std::ranges::count(pids, ::getpid()) > 0 ? id : "/";
  }
  return ids;
}

}  // namespace

CommandCgroup::CommandCgroup(const Mounts& mounts) {
  const auto callers = callers_cgroups(mounts);
  if (callers.empty()) {
    throw std::runtime_error(
        "can't make a cgroup for the command: the cgroups are not the kernel's");
  }
  const std::string& first = callers.begin()->second;
  const bool agree =
      std::ranges::all_of(callers, [&](const auto& caller) { return caller.second == first; });
  // The name includes the time: PIDs repeat across namespaces.
  const auto ticks = std::chrono::steady_clock::now().time_since_epoch().count();
  id_ = join_path(agree ? first : "/",
                  fmt::format("cgmeter-stat-{}-{:04x}", ::getpid(), ticks & 0xFFFF));
  janitor_.emplace([&] {
    for (const auto& [hierarchy, caller] : callers)
      remove_for_good(join_path(hierarchy->path, id_), join_path(hierarchy->path, caller));
  });
  for (const auto& [hierarchy, caller] : callers) {
    std::string path = join_path(hierarchy->path, id_);
    if (::mkdir(path.c_str(), 0755) != 0) {
      const int error = errno;
      throw Failure(
          system_error(error, "can't make the cgroup " + path + " for the command",
                       "run as root with the cgroups writable, or name a cgroup with -G"));
    }
    directories_.push_back(std::move(path));
  }
}

void CommandCgroup::add(pid_t pid) const {
  for (const std::string& directory : directories_) {
    if (const int error = move_process(pid, directory)) {
      throw Failure(system_error(error, "can't move the command to " + directory));
    }
  }
}

std::set<pid_t> CommandCgroup::processes() const {
  std::set<pid_t> pids;
  for (const std::string& directory : subtree_of(directories_.front())) {
    for (const pid_t pid : processes_in(directory)) pids.insert(pid);
  }
  return pids;
}

std::string find_own_cgroup(std::string_view text, std::string_view v1_controller) {
  const auto path = parse_process_cgroup(text, v1_controller);
  // A path outside the cgroup namespace starts with "/..".
  return path && !path->starts_with("/..") ? std::string(*path) : "/";
}

}  // namespace cgmeter

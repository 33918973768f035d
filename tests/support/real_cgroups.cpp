#include "tests/support/real_cgroups.h"

#include <libcgroup.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <memory>
#include <random>

#include "base/files.h"
#include "tests/support/process.h"

namespace cgmeter::test {
namespace {

void remove_tree(const std::string& path) {
  const auto children = list_directory(path, Entries::directories);
  if (!children) return;
  for (const std::string& child : *children) remove_tree(join_path(path, child));
  // A task that has just been killed keeps its cgroup busy for a moment.
  eventually([&] { return ::rmdir(path.c_str()) == 0 || errno != EBUSY; }, std::chrono::seconds(5));
}

}  // namespace

RealCgroups::RealCgroups(std::initializer_list<Controller> limits)
    : mounts_(Mounts::find({"/", "/proc", "/sys", "/sys/fs/cgroup"}).or_throw()),
      parent_("/cgmeter-test-" + std::to_string(std::random_device()())) {
  std::vector wanted{std::pair{Controller::cpuacct, "cpuacct"},
                     std::pair{Controller::perf_event, "perf_event"}};
  for (const Controller limit : limits) {
    static const std::map<Controller, const char*> kNames{{Controller::cpu, "cpu"},
                                                          {Controller::memory, "memory"},
                                                          {Controller::pids, "pids"},
                                                          {Controller::blkio, "io"}};
    wanted.emplace_back(limit, kNames.at(limit));
    if (mounts_.is_v2(limit)) v2_limits_ += std::string(" +") + wanted.back().second;
  }
  for (const auto& [controller, name] : wanted) {
    const Hierarchy* hierarchy = mounts_.of(controller);
    if (hierarchy == nullptr) continue;
    if (!hierarchy->v2) v1_controllers_.push_back(name);
    if (std::count(roots_.begin(), roots_.end(), hierarchy->path) == 0)
      roots_.push_back(hierarchy->path);
  }
  if (!v1_controllers_.empty() && ::cgroup_init() != 0)
    throw std::runtime_error("cgroup_init failed");
  make("");
}

RealCgroups::~RealCgroups() {
  remove("");
}

std::string RealCgroups::id(const std::string& name) const {
  return join_path(parent_, name);
}

std::string RealCgroups::make(const std::string& name) const {
  if (!v1_controllers_.empty()) {
    const std::unique_ptr<cgroup, void (*)(cgroup*)> made(
        ::cgroup_new_cgroup(id(name).c_str()), [](cgroup* group) { ::cgroup_free(&group); });
    for (const char* controller : v1_controllers_) ::cgroup_add_controller(made.get(), controller);
    if (const int error = ::cgroup_create_cgroup(made.get(), /*ignore_ownership=*/1)) {
      throw std::runtime_error("can't make " + id(name) + ": " + ::cgroup_strerror(error));
    }
  }
  // libcgroup doesn't find perf_event on v2.
  if (mounts_.is_v2(Controller::perf_event) || mounts_.is_v2(Controller::cpuacct)) {
    std::filesystem::create_directories(path(name, Controller::unified));
  }
  for (size_t end = 0; !v2_limits_.empty() && end < name.size(); end = name.find('/', end + 1)) {
    write_existing_file(path(name.substr(0, end), Controller::unified) + "/cgroup.subtree_control",
                        v2_limits_);
  }
  return id(name);
}

void RealCgroups::remove(const std::string& name) const {
  for (const std::string& root : roots_) remove_tree(root + id(name));
}

void RealCgroups::move(pid_t pid, const std::string& name) const {
  for (const std::string& root : roots_) {
    write_existing_file(root + id(name) + "/cgroup.procs", std::to_string(pid));
  }
}

void RealCgroups::set_cpu_quota(const std::string& name, double cpus, int period) const {
  const std::string directory = path(name, Controller::cpu);
  const std::string quota = std::to_string(std::lround(cpus * period));
  if (mounts_.is_v2(Controller::cpu))
    return write_existing_file(directory + "/cpu.max", quota + " " + std::to_string(period));
  write_existing_file(directory + "/cpu.cfs_period_us", std::to_string(period));
  write_existing_file(directory + "/cpu.cfs_quota_us", quota);
}

void RealCgroups::set_cpu_weight(const std::string& name, int weight) const {
  const bool is_v2 = mounts_.is_v2(Controller::cpu);
  write_existing_file(path(name, Controller::cpu) + (is_v2 ? "/cpu.weight" : "/cpu.shares"),
                      std::to_string(is_v2 ? weight : weight * 1024 / 100));
}

std::string RealCgroups::path(const std::string& name, Controller controller) const {
  return mounts_.of(controller)->path + id(name);
}

}  // namespace cgmeter::test

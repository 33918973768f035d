#include "tests/support/fake_machine.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <filesystem>

#include "config/command_line.h"
#include "config/options.h"
#include "metrics/encode/text.h"
#include "tests/support/catch.h"

namespace cgmeter::test {

bool FakePerfKernel::Event::is_open() const {
  struct stat status {};
  return ::fstat(fd, &status) == 0 && status.st_ino == inode && status.st_nlink == 0;
}

std::vector<std::shared_ptr<FakePerfKernel::Event>> FakePerfKernel::open_events() const {
  auto events = history_;
  std::erase_if(events, [](const auto& event) { return !event->is_open(); });
  return events;
}

void FakePerfKernel::run(const std::string& directory, int cpu, uint64_t nanoseconds) {
  for (const auto& [fd, event] : by_fd_) {
    const bool covers = event->cgroup.empty() || (directory + "/").starts_with(event->cgroup + "/");
    if (event->dead || event->cpu != cpu || !covers) continue;
    const double part = event->attr.type == PERF_TYPE_SOFTWARE ? 1 : share(*event);
    const auto running = static_cast<uint64_t>(part * static_cast<double>(nanoseconds));
    event->count += {running / 1000, nanoseconds, running};
  }
}

void FakePerfKernel::kill_events_on(int cpu) {
  for (const auto& [fd, event] : by_fd_) {
    if (event->cpu != cpu) continue;
    event->dead = true;
    event->siblings.clear();
  }
}

Fd FakePerfKernel::open(const perf_event_attr& attr, int cgroup_fd, int cpu, int leader_fd) {
  const auto event = std::make_shared<Event>(Event{attr, "", cpu});
  if (cgroup_fd >= 0) {
    event->cgroup = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(cgroup_fd));
  }
  const size_t group_size = leader_fd < 0 ? 1 : by_fd_.at(leader_fd)->siblings.size() + 2;
  if (const int error = refuse ? refuse(*event, group_size) : 0) {
    errno = error;
    return {};
  }
  Fd fd(::memfd_create("event", MFD_CLOEXEC));
  struct stat status {};
  if (!fd || ::fstat(fd.get(), &status) != 0) return {};
  event->fd = fd.get();
  event->inode = status.st_ino;
  if (leader_fd >= 0) by_fd_.at(leader_fd)->siblings.push_back(event);
  by_fd_[fd.get()] = event;
  history_.push_back(event);
  return fd;
}

ssize_t FakePerfKernel::read(int fd, std::span<uint64_t> words) {
  Event& leader = *by_fd_.at(fd);
  if (on_read) on_read(leader);
  std::erase_if(leader.siblings, [](const auto& sibling) { return !sibling->is_open(); });
  if (unreadable_cpus.contains(leader.cpu)) return 8;  // cut short
  if (leader.cgroup.empty() && !leader.dead) {         // time passes on a whole CPU by itself
    leader.count += {0, 1, leader.attr.type == PERF_TYPE_SOFTWARE || share(leader) > 0 ? 1U : 0U};
  }
  size_t used = 0;
  if ((leader.attr.read_format & PERF_FORMAT_GROUP) == 0) {
    for (const uint64_t word : {leader.count.value, leader.count.enabled, leader.count.running}) {
      words[used++] = word;
    }
    return static_cast<ssize_t>(used * sizeof(uint64_t));
  }
  for (const uint64_t word : {leader.siblings.size() + 1, leader.count.enabled,
                              leader.count.running, leader.count.value}) {
    words[used++] = word;
  }
  for (const auto& sibling : leader.siblings) words[used++] = sibling->count.value;
  return static_cast<ssize_t>(used * sizeof(uint64_t));
}

FakeMachine::FakeMachine(int sockets, int dies, int cores, int threads)
    : root({{"sys/fs/cgroup/cgroup.controllers", "cpu\n"}, {"proc/cpuinfo", ""}}) {
  const int per_die = cores * threads;
  for (int cpu = 0; cpu < sockets * dies * per_die; ++cpu) {
    const std::string topology = fmt::format("sys/devices/system/cpu/cpu{}/topology/", cpu);
    root.write(topology + "physical_package_id", std::to_string(cpu / per_die / dies));
    root.write(topology + "die_id", std::to_string(cpu / per_die % dies));
    root.write(topology + "core_id", std::to_string(cpu % per_die / threads));
    if (cpu % per_die != 0) continue;
    root.write(fmt::format("sys/devices/system/node/node{}/cpulist", cpu / per_die),
               fmt::format("{}-{}\n", cpu, cpu + per_die - 1));
  }
  set_online(fmt::format("0-{}", sockets * dies * per_die - 1));
  root.write("sys/bus/event_source/devices/software/type", "1\n");
}

void FakeMachine::add_pmu(const std::string& name, int type, const std::string& cpus_file,
                          const std::string& cpus) const {
  const std::string directory = "sys/bus/event_source/devices/" + name + "/";
  root.write(directory + "type", std::to_string(type));
  root.write(directory + "format/event", "config:0-7,32-35\n");
  root.write(directory + "format/umask", "config:8-15\n");
  root.write(directory + "format/inv", "config:23\n");
  root.write(directory + "format/cmask", "config:24-31\n");
  root.write(directory + "format/offcore_rsp", "config1:0-63\n");
  if (!cpus_file.empty()) root.write(directory + cpus_file, cpus + "\n");
}

void FakeMachine::set_online(const std::string& cpus) const {
  root.write("sys/devices/system/cpu/online", cpus + "\n");
}

void FakeMachine::run(const std::string& id, int cpu, uint64_t milliseconds) {
  kernel.run(root / ("sys/fs/cgroup" + id), cpu, milliseconds * 1'000'000);
}

Settings FakeMachine::settings_for(const std::vector<std::string>& flags) const {
  std::vector<std::string> arguments{"--path.rootfs=" + root.path(), "--perf.backend=cgroup",
                                     "--perf.window=0"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  CommandLine command_line("test", "");
  command_line.add_settings();
  command_line.accept_cadvisor_flags();
  Settings settings = load_settings(command_line.parse(arguments).value());
  settings.collectors = {"perf"};
  return settings;
}

void FakeMachine::start(const std::vector<std::string>& flags) {
  log::configure(log::Level::error, log::Format::text);
  monitor_.reset();
  previous_.reset();
  monitor_ =
      std::make_unique<Monitor>(settings_for(flags), loop_, raise_descriptor_limit(), &kernel);
  monitor_->start();
}

void FakeMachine::reload(const std::vector<std::string>& flags) {
  monitor_->reload([&] {
    Settings settings = settings_for(flags);
    settings.log_level = log::Level::error;
    return settings;
  });
}

void FakeMachine::settle() {
  Timer turn(loop_, [&] { loop_.stop(); });
  for (size_t opened = SIZE_MAX;
       std::exchange(opened, kernel.history().size()) != kernel.history().size();) {
    turn.arm(std::chrono::milliseconds(2));
    loop_.run();
  }
}

Metrics FakeMachine::scrape() {
  settle();
  return scrape_at_once();
}

Metrics FakeMachine::scrape_at_once() {
  LabelCache cache;
  TextWriter writer(Exposition(monitor_->read()), cache);
  std::string text;
  for (std::string_view piece; !(piece = writer.next()).empty();) text += piece;
  Metrics metrics(text);
  if (previous_) metrics.check_none_fell_since(*previous_);
  previous_ = metrics;
  return metrics;
}

std::string container_id(const std::string& parent, char digit) {
  return parent + "/docker-" + std::string(64, digit) + ".scope";
}

}  // namespace cgmeter::test

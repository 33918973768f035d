#include "base/files.h"
#include "collectors/stats/context.h"

namespace cgmeter {
namespace {

constexpr Family kProcesses{"container_processes", Family::gauge, Family::count,
                            "Processes directly in the cgroup."};
constexpr Family kDescriptors{"container_file_descriptors", Family::gauge, Family::count,
                              "Open file descriptors of those processes."};
constexpr Family kSockets{"container_sockets", Family::gauge, Family::count,
                          "Open file descriptors that are sockets."};
constexpr Family kThreads{"container_threads", Family::gauge, Family::count,
                          "Threads in the cgroup and below it."};
constexpr Family kThreadsMax{"container_threads_max", Family::gauge, Family::count,
                             "Limit on threads, or 0 without one."};
constexpr Family kSoftUlimits{"container_ulimits_soft", Family::gauge, Family::real,
                              "Soft limit of the container's first process, or -1 without one."};

class ProcessCollector final : public Collector {
 public:
  explicit ProcessCollector(StatsContext& context)
      : values_(context), processes_(context.processes), proc_(context.proc) {}

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      if (const ProcessTable::Pids* pids = processes_.processes(scrape, cgroup)) {
        Open open;
        for (const int pid : *pids) count_descriptors(pid, open);
        samples.add(kProcesses, pids->size());
        if (open.descriptors_known) samples.add(kDescriptors, open.descriptors);
        if (open.sockets_known) samples.add(kSockets, open.sockets);
      }
      samples.add(kThreads, values_.number(cgroup, Controller::pids, "pids.current"));
      const Number limit = values_.limit(cgroup, Controller::pids, "pids.max");
      samples.add(kThreadsMax, limit == kUnlimited ? 0 : limit);
      if (cgroup.is_root() || cgroup.role.kind == CgroupRole::container) {
        add_ulimit(scrape, samples);
      }
    }
  }

 private:
  /// A count becomes unknown when a process is closed to us.
  struct Open {
    uint64_t descriptors = 0;
    uint64_t sockets = 0;
    bool descriptors_known = true;
    bool sockets_known = true;
  };

  static bool has_exited(int error) { return error == ENOENT || error == ESRCH; }

  void count_descriptors(int pid, Open& open) {
    if (!open.descriptors_known) return;
    const Fd directory = open_at(proc_.root(), proc_.of_process(pid, "fd"), O_DIRECTORY);
    const auto names = directory ? list_directory(".", Entries::all, directory.get())
                                 : Result<std::vector<std::string>>(Error{errno, {}});
    if (!names) {
      if (!has_exited(names.error().code)) open.descriptors_known = open.sockets_known = false;
      return;
    }
    open.descriptors += names->size();
    for (const std::string& name : *names) {
      if (!open.sockets_known) return;
      constexpr std::string_view kSocket = "socket:";
      std::array<char, kSocket.size()> target{};
      if (::readlinkat(directory.get(), name.c_str(), target.data(), target.size()) >= 0) {
        if (std::string_view(target.data(), target.size()) == kSocket) ++open.sockets;
      } else if (errno == EACCES || errno == EPERM) {
        open.sockets_known = false;  // needs CAP_SYS_PTRACE
      }
    }
  }

  void add_ulimit(const Scrape& scrape, const CgroupSamples& samples) {
    const auto pid = processes_.main_process(scrape, samples.cgroup);
    // The file of a process that is exiting is empty, which is no fault.
    const auto text = pid ? proc_.read(proc_.of_process(*pid, "limits")) : std::nullopt;
    if (const Number limit = parse_open_files_limit(text.value_or(""))) {
      samples.add_real(kSoftUlimits, limit == kUnlimited ? -1 : static_cast<double>(*limit),
                       {{"ulimit", "max_open_files"}});
    }
  }

  CgroupValues values_;
  ProcessTable& processes_;
  ProcFiles& proc_;
};

}  // namespace

std::unique_ptr<Collector> make_process_collector(StatsContext& context) {
  return std::make_unique<ProcessCollector>(context);
}

}  // namespace cgmeter

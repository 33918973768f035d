#include "collectors/tree/process_table.h"

#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "base/files.h"
#include "base/log.h"
#include "base/sorted.h"
#include "base/text.h"
#include "collectors/kernel/proc_parse.h"

namespace cgmeter {
namespace {

constexpr std::chrono::minutes kViewSearchPause{1};

/// Whether the procfs belongs to a different PID namespace than this process.
bool is_other_pid_namespace(ProcFiles& proc) {
  const auto status = proc.read("self/status").or_absent();
  if (!status) return proc.real();
  std::string_view numbers = line_after(*status, "NSpid:").value_or("");
  take_word(numbers);
  return !take_word(numbers).empty();
}

/// Whether the procfs shows every task of the mounted cgroups. The host's whole hierarchy needs the
/// host's procfs, which is recognised by its kernel threads (PID 2 is kthreadd). If the mounted
/// cgroups are a container's subtree, as on a kind node, the container's procfs is enough.
bool covers_mounts(ProcFiles& proc, const Mounts& mounts) {
  const Hierarchy& hierarchy = mounts.hierarchies().front();
  struct stat status {};
  if (!proc.real() || !hierarchy.real || ::fstat(hierarchy.root.get(), &status) != 0) return true;
  return status.st_ino != kKernelRootInode || proc.read("2/comm").or_absent() == "kthreadd\n";
}

std::optional<int> to_pid(std::string_view name) {
  const Number pid = parse_unsigned(name);
  if (!pid || *pid > INT_MAX) return std::nullopt;
  return static_cast<int>(*pid);
}

}  // namespace

ProcessTable::ProcessTable(const CollectorContext& context, ProcFiles& proc)
    : context_(context),
      tree_(context.tree),
      mounts_(context.files.mounts()),
      values_(context),
      proc_(proc),
      must_scan_(is_other_pid_namespace(proc_)),
      sees_all_(covers_mounts(proc_, mounts_)) {
  // On a hybrid host, systemd tracks every service in v2, while a v1 hierarchy may lack some.
  if (mounts_.is_v2(Controller::unified)) sources_.push_back({Controller::unified, ""});
  for (const Source& source :
       {Source{Controller::cpu, "cpu"}, Source{Controller::cpuacct, "cpuacct"},
        Source{Controller::memory, "memory"}, Source{Controller::pids, "pids"}}) {
    if (mounts_.of(source.controller) != nullptr && !mounts_.is_v2(source.controller)) {
      sources_.push_back(source);
    }
  }
  if (!sees_all_) {
    log::info(
        "{} is not the host's: tasks and networks outside this PID namespace are left out; mount "
        "the host's and set --path.procfs",
        context.settings.paths.procfs);
  }
}

const ProcessTable::Pids* ProcessTable::processes(const Scrape& scrape, const Cgroup& cgroup) {
  return with_parts(scrape, cgroup, &ProcessTable::own_processes, &Members::whole_processes);
}

const ProcessTable::Pids* ProcessTable::threads(const Scrape& scrape, const Cgroup& cgroup) {
  return with_parts(scrape, cgroup, &ProcessTable::own_threads, &Members::whole_threads);
}

const ProcessTable::Pids* ProcessTable::with_parts(const Scrape& scrape, const Cgroup& cgroup,
                                                   OwnTasks own, List Members::*whole) {
  if (&owner_of(cgroup) != &cgroup) return nullptr;
  std::vector<const Cgroup*> parts = parts_of(cgroup);
  if (parts.empty()) return (this->*own)(scrape, cgroup);
  parts.push_back(&cgroup);
  Pids pids;
  bool known = false;
  for (const Cgroup* part : parts) {
    context_.run_urgent_work();
    const Pids* more = (this->*own)(scrape, *part);
    if (more == nullptr) continue;
    known = true;
    pids.insert(pids.end(), more->begin(), more->end());
  }
  // Remove duplicates: a task may have moved from one of these cgroups to another between the
  // reads.
  sort_unique(pids);
  List& list = members_[&cgroup].*whole = {scrape_, known, std::move(pids)};
  return known ? &list.pids : nullptr;
}

const ProcessTable::Pids* ProcessTable::own_processes(const Scrape& scrape, const Cgroup& cgroup) {
  begin(scrape);
  const Source* source = source_of(cgroup);
  if (source == nullptr) return nullptr;
  List& list = members_[&cgroup].processes;
  if (!must_scan_ && std::exchange(list.scrape, scrape_) != scrape_) {
    list.known = read_list(cgroup, source->controller, "cgroup.procs", list.pids);
    if (must_scan_) list.scrape = 0;
  }
  if (must_scan_) {
    scan();
    if (std::exchange(list.scrape, scrape_) != scrape_) list.pids.clear();
    list.known = scan_worked_ && source->view && (sees_all_ || !list.pids.empty());
  }
  return list.known ? &list.pids : nullptr;
}

const ProcessTable::Pids* ProcessTable::own_threads(const Scrape& scrape, const Cgroup& cgroup) {
  begin(scrape);
  const Source* source = source_of(cgroup);
  if (source == nullptr) return nullptr;
  List& list = members_[&cgroup].threads;
  if (std::exchange(list.scrape, scrape_) != scrape_) {
    const std::string_view file = source->name.empty() ? "cgroup.threads" : "tasks";
    list.known = !must_scan_ && read_list(cgroup, source->controller, file, list.pids);
    if (const Pids* owners = list.known ? nullptr : own_processes(scrape, cgroup)) {
      list.known = true;
      list.pids.clear();
      for (const int pid : *owners) add_threads_of(pid, list.pids);
    }
  }
  return list.known ? &list.pids : nullptr;
}

std::optional<int> ProcessTable::main_process(const Scrape& scrape, const Cgroup& cgroup) {
  if (cgroup.is_root()) return pid1_is_host_init() ? std::optional(1) : std::nullopt;
  const int pid = cgroup.container ? cgroup.container->pid : 0;
  if (pid > 0 && is_inside(pid, cgroup)) return pid;
  return any_process(scrape, cgroup);
}

void ProcessTable::begin(const Scrape& scrape) {
  if (std::exchange(scrape_number_, scrape.number) == scrape.number) return;
  std::erase_if(members_, [&](const auto& entry) {
    return entry.second.processes.scrape != scrape_ && entry.second.threads.scrape != scrape_;
  });
  ++scrape_;
}

const ProcessTable::Source* ProcessTable::source_of(const Cgroup& cgroup) const {
  const auto found = std::ranges::find_if(
      sources_, [&](const Source& source) { return values_.has(cgroup, source.controller); });
  return found == sources_.end() ? nullptr : &*found;
}

bool ProcessTable::read_list(const Cgroup& cgroup, Controller controller, std::string_view file,
                             Pids& pids) {
  // v2 regenerates the list on each read, so the file can stay open. One read returns at most a
  // page, so a list that comes near that size is read again in full.
  constexpr size_t kSingleReadBytes = 4000;
  bool whole = false;
  const auto parse = [&](std::string_view text) {
    whole = text.size() < kSingleReadBytes;
    return parse_pid_list(text, pids);
  };
  if (values_.is_v2(controller) && !values_.statistic(cgroup, controller, file, parse))
    return false;
  if (!whole && !values_.once(cgroup, controller, file, parse)) return false;
  sort_unique(pids);  // v2 can list a moved task twice
  if (pids.empty()) return sees_all_;
  if (pids.front() != 0) return true;
  if (!proc_.real()) must_scan_ = true;  // the files were copied from inside a container
  if (!proc_.real() || !sees_all_) return false;
  pids.erase(pids.begin());  // PID 0 is an exiting task
  return true;
}

void ProcessTable::scan() {
  if (std::exchange(scanned_, scrape_) == scrape_) return;
  find_views();
  const auto names = list_directory(".", Entries::directories, proc_.root());
  scan_worked_ = static_cast<bool>(names);
  if (!names) return;
  std::string id;
  for (const std::string& name : *names) {
    context_.run_urgent_work();
    const auto pid = to_pid(name);
    const auto text = pid ? proc_.read_short(proc_.of_process(*pid, "cgroup")) : std::nullopt;
    if (!text) continue;
    for (const Source& source : sources_) {
      const auto path = parse_process_cgroup(*text, source.name);
      if (!path || !source.view || !source.view->translate(*path, id)) continue;
      const Cgroup* cgroup = tree_.find(id);
      if (cgroup == nullptr || source_of(*cgroup) != &source) continue;
      List& list = members_[cgroup].processes;
      if (std::exchange(list.scrape, scrape_) != scrape_) list.pids.clear();
      list.pids.push_back(*pid);
    }
  }
}

void ProcessTable::find_views() {
  const auto found = [](const Source& source) { return source.view.has_value(); };
  if (std::all_of(sources_.begin(), sources_.end(), found)) return;
  if (Clock::now() < next_view_search_) return;
  next_view_search_ = Clock::now() + kViewSearchPause;
  const std::string own(proc_.read("self/cgroup").value_or(""));
  for (Source& source : sources_) {
    if (source.view) continue;
    if (!mounts_.of(source.controller)->real || !proc_.real()) {
      source.view.emplace();
    } else if (const auto path = parse_process_cgroup(own, source.name)) {
      if (const Cgroup* cgroup = find_own_cgroup(source, *path)) {
        source.view.emplace(*path, cgroup->id);
      }
    }
  }
}

const Cgroup* ProcessTable::find_own_cgroup(const Source& source, std::string_view own_path) {
  Pids pids;
  const auto contains_self = [&](const Cgroup* cgroup) {
    return cgroup != nullptr &&
           values_.once(*cgroup, source.controller, "cgroup.procs",
                        [&](std::string_view text) { return parse_pid_list(text, pids); }) &&
           std::find(pids.begin(), pids.end(), ::getpid()) != pids.end();
  };
  const Cgroup* own = tree_.find(own_path);
  if (contains_self(own)) return own;
  own = nullptr;
  for_each_cgroup(tree_.root(), [&](const Cgroup& cgroup) {
    if (own == nullptr && contains_self(&cgroup)) own = &cgroup;
  });
  return own;
}

void ProcessTable::add_threads_of(int pid, Pids& threads) {
  constexpr nlink_t kLinksOfOneThread = 3;
  const char* path = proc_.of_process(pid, "task");
  struct stat status {};
  if (::fstatat(proc_.root(), path, &status, 0) != 0 || status.st_nlink == kLinksOfOneThread) {
    threads.push_back(pid);
  } else if (const auto names = list_directory(path, Entries::all, proc_.root())) {
    for (const std::string& name : *names) {
      if (const auto tid = to_pid(name)) threads.push_back(*tid);
    }
  }
}

bool ProcessTable::is_inside(int pid, const Cgroup& cgroup) {
  // Matching the last path component is enough: it contains the container's ID, so it is unique.
  const auto text = proc_.read_short(proc_.of_process(pid, "cgroup"));
  if (!text)
    return !proc_.real() && ::faccessat(proc_.root(), proc_.of_process(pid, ""), F_OK, 0) == 0;
  return text->find(std::string_view(cgroup.id).substr(cgroup.id.rfind('/'))) !=
         std::string_view::npos;
}

bool ProcessTable::pid1_is_host_init() {
  if (!pid1_is_host_init_) {
    // If no container runtime created this PID namespace, its PID 1 represents the host.
    const Cgroup* own =
        sees_all_ || sources_.empty() ? nullptr : find_own_cgroup(sources_.back(), "/");
    pid1_is_host_init_ =
        sees_all_ || (::getpid() != 1 && own != nullptr && own->role.kind == CgroupRole::plain);
  }
  return *pid1_is_host_init_;
}

std::optional<int> ProcessTable::any_process(const Scrape& scrape, const Cgroup& cgroup) {
  const Pids* pids = own_processes(scrape, cgroup);
  if (pids != nullptr && !pids->empty()) return *std::min_element(pids->begin(), pids->end());
  std::vector<const Cgroup*> children;  // copied, because cgroups may be added or removed in scan()
  children.reserve(cgroup.children.size());
  for (const auto& [name, child] : cgroup.children) children.push_back(child.get());
  for (const Cgroup* child : children) {
    if (child->role.kind != CgroupRole::plain) continue;
    if (const auto pid = any_process(scrape, *child)) return pid;
  }
  return std::nullopt;
}

}  // namespace cgmeter

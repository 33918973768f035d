#include "tests/support/daemon.h"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/clock.h"
#include "base/files.h"
#include "collectors/kernel/proc_parse.h"
#include "tests/support/catch.h"

namespace cgmeter::test {
namespace {

Command with_address(Command flags) {
  const auto names_address = [](const std::string& flag) {
    return flag.starts_with("--web.listen-address");
  };
  if (std::none_of(flags.begin(), flags.end(), names_address)) {
    flags.emplace_back("--web.listen-address=127.0.0.1:0");
  }
  return flags;
}

// An emulated CPU takes many seconds to load each BPF program.
Command without_needless_bpf(Command flags) {
  if (std::getenv("CGMETER_IS_EMULATED") == nullptr) return flags;
  if (std::ranges::count(flags, kFollowScheduler[0]) == 0)
    flags.insert(flags.end(), {"--no-collector.contention", "--no-collector.peaks"});
  if (std::ranges::count(flags, "--collector.blocking") == 0)
    flags.emplace_back("--no-collector.blocking");
  if (std::ranges::count(flags, "--cgroup.bpf-reads") == 0)
    flags.emplace_back("--no-cgroup.bpf-reads");
  return flags;
}

}  // namespace

Command cgmeter_command(const Command& arguments) {
  const char* chosen = std::getenv("CGMETER");
  Command command{
      chosen != nullptr
          ? std::filesystem::path(chosen)
          : std::filesystem::read_symlink("/proc/self/exe").replace_filename("cgmeter")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Daemon::Daemon(Command flags, const std::function<void()>& before_exec)
    : process_(cgmeter_command(with_address(without_needless_bpf(std::move(flags)))), before_exec) {
  const auto ready = [&] { return log().find("ready, with") != std::string::npos; };
  // A guest that follows the clock of a busy host can spend minutes on verifying BPF programs. The
  // cap is below the time limit of the whole test, so that a daemon that spins fails with its log.
  const auto cap =
      Clock::now() + std::chrono::minutes(std::getenv("CGMETER_IS_EMULATED") != nullptr ? 10 : 2);
  const auto is_computing = [&] {
    const auto stat = read_file(fmt::format("/proc/{}/stat", pid()));
    return stat && parse_task_state(*stat) == 'R';
  };
  while (!eventually([&] { return ready() || !process_.running(); }) && is_computing() &&
         Clock::now() < cap) {
  }
  const std::string text = log();
  if (!ready()) throw std::runtime_error("the daemon did not start: " + text);
  const size_t end = text.find(" (http", text.find("listening on"));
  port_ = std::stoi(text.substr(text.rfind(':', end) + 1));
}

Daemon::~Daemon() {
  process_.signal(SIGCONT);  // first, or it would undo the stop with which LeakSanitizer begins
  process_.signal(SIGTERM);
  const int status = process_.wait();
  INFO(log());
  CHECK(status == 0);
  CHECK(occurrences(log(), "Sanitizer") == 0);
}

HttpReply Daemon::get(const std::string& path, const std::string& headers) const {
  return http_get("127.0.0.1", port_, path, headers);
}

Metrics Daemon::scrape() {
  const HttpReply reply = get("/metrics");
  if (reply.status != 200) throw std::runtime_error("the scrape failed: " + log());
  Metrics metrics(reply.body);
  if (previous_) metrics.check_none_fell_since(*previous_);
  previous_ = metrics;
  return metrics;
}

void Daemon::reload() {
  const auto outcomes = [&] {
    return occurrences(log(), "reloaded the settings") +
           occurrences(log(), "keeping the old settings");
  };
  const size_t before = outcomes();
  process_.signal(SIGHUP);
  REQUIRE(eventually([&] { return outcomes() > before; }));
}

size_t Daemon::descriptors(const std::string& kind) const {
  const std::string directory = "/proc/" + std::to_string(pid()) + "/fd/";
  const std::vector<std::string> names = list_directory(directory).or_throw();
  return static_cast<size_t>(
      std::count_if(names.begin(), names.end(), [&](const std::string& name) {
        std::error_code closed_meanwhile;
        return std::filesystem::read_symlink(directory + name, closed_meanwhile)
            .string()
            .ends_with(kind);
      }));
}

std::string backend_obstacle(const std::string& backend) {
  if (backend != "bpf") return "";
  if (const std::optional<bool> loads = bpf_is_known_to_load())
    return *loads ? "" : "this kernel is known to refuse the BPF program";
  return path_exists("/sys/kernel/btf/vmlinux") ? "" : "the kernel has no BTF";
}

std::optional<bool> bpf_is_known_to_load() {
  const char* loads = std::getenv("CGMETER_BPF_LOADS");
  if (loads == nullptr) return std::nullopt;
  return std::string_view(loads) != "0";
}

bool counts_nothing_foreign(const std::string& backend) {
  return backend != "bpf" || std::getenv("CGMETER_BPF_SEES_EVERY_SWITCH") != nullptr;
}

void limit_capabilities(std::initializer_list<int> kept) {
  for (int capability = 0; capability < 64; ++capability) {
    if (std::count(kept.begin(), kept.end(), capability) == 0) ::prctl(PR_CAPBSET_DROP, capability);
  }
}

}  // namespace cgmeter::test

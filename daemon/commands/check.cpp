#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "collectors/perf/bpf_backend.h"
#include "collectors/perf/choose_backend.h"
#include "config/command_line.h"
#include "daemon/check/multiplex_trial.h"
#include "daemon/commands/commands.h"
#include "daemon/http/listener.h"
#include "daemon/http/security.h"
#include "daemon/monitor.h"
#include "daemon/perf_findings.h"
#include "daemon/privileges.h"

namespace cgmeter {
namespace {

/// Goes through the daemon's start, and on past each step that would have ended it.
class Rehearsal {
 public:
  explicit Rehearsal(Settings settings) : settings_(std::move(settings)) {}

  void run() {
    attempt("web", [&] { try_web_config(); });
    attempt("web", [&] { try_listening(); });
    Settings with_bpf = settings_;  // which is tried whatever the backend
    with_bpf.perf.backend = BackendChoice::automatic;
    drop_unneeded_capabilities(with_bpf);
    attempt("cgroups", [&] { try_monitor(); });
  }

  const std::vector<Finding>& findings() const { return findings_; }
  bool met_bad_input() const { return met_bad_input_; }

 private:
  void attempt(const std::string& topic, const std::function<void()>& step) {
    try {
      step();
    } catch (const Failure& failure) {
      met_bad_input_ |= dynamic_cast<const BadInput*>(&failure) != nullptr;
      findings_.push_back(to_finding(Finding::failure, topic, failure.error()));
    }
  }

  void try_web_config() {
    if (settings_.web.config_file.empty()) return;
    const WebSecurity security(settings_.web.config_file);
    findings_.push_back({Finding::ok, "web",
                         fmt::format("{}: TLS is {}, basic auth is {}", settings_.web.config_file,
                                     security.tls() ? "on" : "off",
                                     security.config().users.empty() ? "off" : "on")});
  }

  void try_listening() {
    const std::string& address = settings_.web.listen_address;
    const Result<Listener> listener = listen_on(address);
    if (listener) {
      findings_.push_back({Finding::ok, "web", "can listen on " + address});
    } else if (listener.error().code == EADDRINUSE) {
      findings_.push_back({Finding::warning, "web", address + " is in use",
                           "Unless that is cgmeter itself, choose another --web.listen-address"});
    } else {
      findings_.push_back(to_finding(Finding::failure, "web", listener.error()));
    }
  }

  /// Tries again without the events, or the backend, that kept the monitor from being made.
  std::unique_ptr<Monitor> make_monitor() {
    try {
      return std::make_unique<Monitor>(settings_, loop_, raise_descriptor_limit());
    } catch (const BadInput& bad) {
      if (std::exchange(events_refused_, true)) throw;
      met_bad_input_ = true;
      findings_.push_back(to_finding(Finding::failure, std::string(kEventsTopic), bad.error()));
      settings_.perf = {.events = "cpu-clock",
                        .backend = settings_.perf.backend,
                        .max_descriptors = settings_.perf.max_descriptors};
    } catch (const BpfUnavailable& error) {
      bpf_refused_ = true;
      findings_.push_back(to_finding(Finding::failure, "bpf", error.error()));
      settings_.perf.backend = BackendChoice::cgroup;
    }
    return make_monitor();
  }

  void try_monitor() {
    std::unique_ptr<Monitor> monitor = make_monitor();
    monitor->start();
    monitor->read();
    for (Finding& finding : check_host(*monitor)) {
      if (is_about_given_settings(finding)) findings_.push_back(std::move(finding));
    }
    const PerfCollector* perf = monitor->perf();
    if (perf == nullptr || perf->status().kind == Backend::none) return;
    if (!bpf_refused_) findings_.push_back(try_bpf(*monitor));
    if (events_refused_ || perf->plan().groups.empty()) return;

    const PerfPlan plan = perf->plan();
    const Topology topology = perf->topology();
    const bool root_counts_apart =
        perf->status().kind == Backend::cgroup && monitor->tree().root().selected;
    monitor.reset();  // its events would compete
    findings_.push_back(
        try_multiplexing(system_perf_kernel(), topology, plan, root_counts_apart ? 2 : 1));
  }

  bool is_about_given_settings(const Finding& finding) const {
    if (finding.topic == kMultiplexingTopic) return false;  // the trial knows better
    if (finding.topic == kEventsTopic) return !events_refused_;
    if (finding.topic == "backend" || finding.topic == "descriptors") {
      return !events_refused_ && !bpf_refused_;
    }
    return true;
  }

  static Finding try_bpf(const Monitor& monitor) {
    const PerfCollector& perf = *monitor.perf();
    if (perf.status().kind == Backend::bpf) return {Finding::ok, "bpf", "loads, and is in use"};
    Tallies tallies;
    const auto backend =
        BpfBackend::create({monitor.context(), system_perf_kernel(), perf.layout(), tallies});
    if (backend) return {Finding::ok, "bpf", "loads, so --perf.backend=bpf would work"};
    return to_finding(Finding::note, "bpf", backend.error());
  }

  Settings settings_;
  EventLoop loop_;
  std::vector<Finding> findings_;
  bool met_bad_input_ = false;
  bool events_refused_ = false;
  bool bpf_refused_ = false;
};

/// Returns how many are failures.
size_t print_findings(const std::vector<Finding>& findings) {
  constexpr auto kMarks = std::to_array<std::string_view>({"ok", "note", "WARN", "FAIL"});
  std::array<size_t, kMarks.size()> counts{};
  for (const Finding& finding : findings) {
    ++counts.at(finding.level);
    fmt::print("{:<5} {:<13} {}\n", kMarks.at(finding.level), finding.topic,
               printable(finding.text));
    if (!finding.remedy.empty()) fmt::print("{:<19} fix: {}\n", "", printable(finding.remedy));
  }
  const size_t failures = counts[Finding::failure];
  fmt::print(
      "\n{} Failures: {}, warnings: {}.\n",
      failures == 0 ? "All that was asked for will work." : "Not all that was asked for will work.",
      failures, counts[Finding::warning]);
  return failures;
}

}  // namespace

int run_check(const Arguments& arguments) {
  CommandLine command_line("cgmeter check",
                           "Tries the daemon's settings on this host, and says what works and how "
                           "to fix what doesn't.");
  command_line.accept_cadvisor_flags();
  command_line.set_footer(
      "cAdvisor's flags work too. The exit status is 1 if something that was asked for won't "
      "work, and 2 for a mistake in the settings.");
  const auto flags = command_line.parse(arguments);
  if (!flags) return EXIT_SUCCESS;
  Settings settings = load_settings(*flags);
  log::configure(settings.log_level, settings.log_format);

  Rehearsal rehearsal(std::move(settings));
  rehearsal.run();
  if (print_findings(rehearsal.findings()) == 0) return EXIT_SUCCESS;
  return rehearsal.met_bad_input() ? kExitBadInput : EXIT_FAILURE;
}

}  // namespace cgmeter

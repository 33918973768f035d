#include "daemon/check/dry_run.h"

#include <fmt/core.h>

#include "collectors/perf/perf_collector.h"
#include "collectors/perf/plan/planner.h"
#include "collectors/runtime/docker_socket.h"
#include "daemon/check/measure.h"
#include "daemon/check/multiplex_trial.h"
#include "daemon/http/security/security.h"
#include "daemon/http/server/listener.h"
#include "daemon/monitor.h"
#include "daemon/privileges.h"

namespace cgmeter {
namespace {

class DryRun {
 public:
  DryRun(Settings settings, bool measure) : settings_(std::move(settings)), measure_(measure) {}

  DryRunReport run() {
    attempt("web", [&] { try_web_config(); });
    attempt("web", [&] { try_listening(); });
    Settings with_bpf = settings_;  // BPF is tried with any backend, so keep its capabilities
    with_bpf.perf.backend = BackendChoice::automatic;
    drop_unneeded_capabilities(with_bpf);
    attempt("cgroups", [&] { try_monitor(); });
    try_docker_socket();
    if (measure_) attempt(kMeasureTopic, [&] { try_measuring(); });
    return {findings_, had_bad_input_};
  }

 private:
  void attempt(const std::string& topic, const std::function<void()>& step) {
    try {
      step();
    } catch (const Failure& failure) {
      had_bad_input_ |= dynamic_cast<const BadInput*>(&failure) != nullptr;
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
    for (Finding& finding : security.findings()) findings_.push_back(std::move(finding));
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

  /// Constructs the Monitor. If that fails because of bad events or the BPF backend, records a
  /// finding and retries with only cpu-clock or with the cgroup backend.
  std::unique_ptr<Monitor> make_monitor() {
    try {
      return std::make_unique<Monitor>(settings_, loop_, raise_descriptor_limit());
    } catch (const BadInput& bad) {
      if (std::exchange(events_refused_, true)) throw;
      had_bad_input_ = true;
      findings_.push_back(to_finding(Finding::failure, kEventsTopic, bad.error()));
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

  void try_docker_socket() {
    const std::string& socket = settings_.runtime.docker_socket;
    if (socket.empty()) return;
    const auto health = ask_docker_for_health(settings_.paths.rootfs, socket);
    findings_.push_back(health ? Finding{Finding::ok, kDockerTopic, "Docker answers at " + socket}
                               : to_finding(Finding::warning, kDockerTopic, health.error()));
  }

  void try_monitor() {
    std::unique_ptr<Monitor> monitor = make_monitor();
    const auto* collector = monitor->find_collector<PerfCollector>();
    // Before start(): afterwards the cgroups' files and events may have used up the memory limit.
    const std::optional<Finding> bpf = try_bpf(collector);
    monitor->start();
    const std::shared_ptr<const Reading> reading = monitor->read();
    for (Finding& finding : monitor->diagnose()) {
      if (is_about_given_settings(finding)) findings_.push_back(std::move(finding));
    }
    if (bpf) findings_.push_back(*bpf);
    const auto perf = collector != nullptr ? std::optional(collector->status()) : std::nullopt;
    if (!perf || perf->backend.kind == Backend::none) return;
    if (events_refused_ || perf->plan.groups.empty()) return;

    const bool root_has_own_events =
        perf->backend.core_events_per_cgroup &&
        reading->subjects().front().identity->kind == SubjectKind::root;
    monitor.reset();  // its events would compete for the counters
    findings_.push_back(try_multiplexing(system_perf_kernel(), perf->topology, perf->plan,
                                         root_has_own_events ? 2 : 1));
  }

  /// Makes its own PerfPlan, because the Monitor has no plan on a host where cgroups can't be
  /// counted.
  void try_measuring() {
    std::vector<Finding> measured;
    if (settings_.collects("perf") && !events_refused_) {
      const Topology topology =
          Topology::read(settings_.paths.sysfs, settings_.perf.cpus).or_throw();
      const PerfPlan plan = make_plan(load_perf_request(settings_.perf), topology, settings_.paths,
                                      &system_perf_kernel());
      measured = measure_plausibility(plan.all_groups(), plan.all_metrics(), topology);
    }
    if (measured.empty()) {
      findings_.push_back({Finding::failure, kMeasureTopic, "there is no event to measure",
                           "Choose events that this host can count: see the findings above"});
    }
    findings_.insert(findings_.end(), measured.begin(), measured.end());
  }

  bool is_about_given_settings(const Finding& finding) const {
    if (finding.topic == kMultiplexingTopic) return false;  // try_multiplexing() is more exact
    if (finding.topic == kDockerTopic) return false;        // try_docker_socket() waits for a reply
    if (finding.topic == kEventsTopic) return !events_refused_;
    if (finding.topic == kBackendTopic || finding.topic == kDescriptorsTopic) {
      return !events_refused_ && !bpf_refused_;
    }
    return true;
  }

  std::optional<Finding> try_bpf(const PerfCollector* perf) const {
    if (perf == nullptr || bpf_refused_) return std::nullopt;
    const BackendStatus backend = perf->status().backend;
    if (backend.kind == Backend::none) return std::nullopt;
    if (backend.uses_bpf()) return Finding{Finding::ok, "bpf", "loads, and is in use"};
    if (const auto error = perf->try_bpf()) return to_finding(Finding::note, "bpf", *error);
    return Finding{Finding::ok, "bpf", "loads, so --perf.backend=bpf would work"};
  }

  Settings settings_;
  bool measure_;
  EventLoop loop_;
  std::vector<Finding> findings_;
  bool had_bad_input_ = false;
  bool events_refused_ = false;
  bool bpf_refused_ = false;
};

}  // namespace

DryRunReport dry_run(Settings settings, bool measure) {
  return DryRun(std::move(settings), measure).run();
}

}  // namespace cgmeter

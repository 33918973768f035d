#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collectors/perf/cgroup/opener.h"

namespace cgmeter {

class BpfBackend;
class ExtraBackend;

/// Thrown if --perf.backend=bpf is set and the BPF program can't be loaded.
class BpfUnavailable : public Failure {
 public:
  using Failure::Failure;
};

/// `both` is BPF for the software events, and the cgroup backend for the core events.
enum class Backend { none, cgroup, bpf, both };

std::string_view backend_name(Backend backend);

struct BackendStatus : BackendUsage {
  Backend kind = Backend::none;
  bool core_events_per_cgroup = false;   ///< there are some, and the cgroup backend counts them
  size_t descriptors_per_container = 0;  ///< that the cgroup backend needs

  bool uses_bpf() const { return kind == Backend::bpf || kind == Backend::both; }
};

/// Gives each kind of event to a backend, as --perf.backend says, and runs the backends in use.
/// A kind gets its backend when the layout first has such events, and keeps that backend, as a
/// change of backend would lose counts.
class Backends {
 public:
  /// Applies the layout. Throws BpfUnavailable.
  explicit Backends(const BackendContext& context);
  Backends(const Backends&) = delete;
  Backends& operator=(const Backends&) = delete;
  ~Backends();

  // See PerfBackend and Opener.
  void apply_layout();
  void finish_opening() { opener_.finish_opening(); }
  void mark_schedulable(const CounterGroup& group) { opener_.mark_schedulable(group); }
  void read();

  BackendStatus status() const;
  /// Why these backends are in use.
  std::string reason() const;
  /// Loads and unloads the BPF backend. Returns the error if loading fails.
  std::optional<Error> try_bpf() const;

 private:
  void choose_automatically();
  /// Gives the kinds to BPF if it loads, or else to the cgroup backend.
  void prefer_bpf(const PmuKinds& kinds);
  void use_cgroup_backend(const PmuKinds& kinds);
  void start(std::unique_ptr<PerfBackend> backend);

  BackendContext context_;
  Opener opener_{context_};
  PmuKinds bpf_kinds_;
  PmuKinds cgroup_kinds_;
  std::vector<std::unique_ptr<PerfBackend>> running_;
  BpfBackend* bpf_ = nullptr;       // one of running_
  ExtraBackend* extras_ = nullptr;  // the same
  std::optional<Error> bpf_error_;
  std::vector<std::string> reasons_;
};

}  // namespace cgmeter

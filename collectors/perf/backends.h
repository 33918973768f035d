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
  /// The layout has core PMU events, and the cgroup backend counts them.
  bool core_events_per_cgroup = false;
  size_t descriptors_per_container = 0;  ///< as needed by the cgroup backend

  bool uses_bpf() const { return kind == Backend::bpf || kind == Backend::both; }
};

/// Assigns each kind of event (software or core PMU) to a backend, according to --perf.backend, and
/// runs the backends in use. A kind is assigned when the layout first has events of that kind. The
/// assignment never changes, because switching backends would lose counts.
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
  /// Assigns `kinds` to the BPF backend if its program loads, or else to the cgroup backend.
  void prefer_bpf(const PmuKinds& kinds);
  void use_cgroup_backend(const PmuKinds& kinds);
  void start(std::unique_ptr<PerfBackend> backend);

  BackendContext context_;
  Opener opener_{context_};
  PmuKinds bpf_kinds_;
  PmuKinds cgroup_kinds_;
  std::vector<std::unique_ptr<PerfBackend>> running_;
  BpfBackend* bpf_ = nullptr;       // owned by running_; null if not in use
  ExtraBackend* extras_ = nullptr;  // owned by running_; null if not in use
  std::optional<Error> bpf_error_;
  std::vector<std::string> reasons_;
};

}  // namespace cgmeter

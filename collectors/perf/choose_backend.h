#pragma once

#include <memory>
#include <string>

#include "collectors/perf/backend.h"

namespace cgmeter {

struct ChosenBackend {
  std::unique_ptr<PerfBackend> backend;
  std::string reason;
};

/// --perf.backend says bpf, and that doesn't load.
class BpfUnavailable : public Failure {
 public:
  using Failure::Failure;
};

/// As --perf.backend says. Throws BpfUnavailable.
ChosenBackend choose_backend(const BackendContext& context);

/// The descriptors that the cgroup backend may hold, and how many a container takes.
size_t descriptor_budget(const CollectorContext& host);
size_t descriptors_per_container(const Layout& layout);

}  // namespace cgmeter

#include "collectors/perf/choose_backend.h"

#include <algorithm>

#include "collectors/perf/bpf_backend.h"
#include "collectors/perf/cgroup_backend.h"

namespace cgmeter {

size_t descriptor_budget(const CollectorContext& host) {
  return std::min<size_t>(host.settings.perf.max_descriptors, host.descriptors.capacity());
}

size_t descriptors_per_container(const Layout& layout) {
  return layout.descriptors(PmuKind::software) + layout.descriptors(PmuKind::core);
}

ChosenBackend choose_backend(const BackendContext& context) {
  constexpr size_t kCgroupsToFit = 500;
  const BackendChoice choice = context.host.settings.perf.backend;
  const size_t needed = kCgroupsToFit * descriptors_per_container(context.layout);
  const size_t budget = descriptor_budget(context.host);
  if (needed == 0 && choice == BackendChoice::automatic) {
    return {std::make_unique<CgroupBackend>(context), "there is nothing to count for cgroups"};
  }
  std::string reason =
      choice != BackendChoice::automatic
          ? "--perf.backend says so"
          : fmt::format("{} cgroups would take {} descriptors, and the budget is {}", kCgroupsToFit,
                        needed, budget);
  if (choice == BackendChoice::bpf || (choice == BackendChoice::automatic && needed > budget)) {
    auto bpf = BpfBackend::create(context);
    if (bpf) return ChosenBackend{std::move(*bpf), reason};
    if (choice == BackendChoice::bpf) {
      const auto& [code, message, remedy] = bpf.error();
      throw BpfUnavailable(
          {code, "--perf.backend=bpf: " + message,
           remedy + (remedy.empty() ? "" : ". ") + "Or use --perf.backend=cgroup"});
    }
    reason += ", but BPF is not available: " + bpf.error().text();
  }
  return ChosenBackend{std::make_unique<CgroupBackend>(context), reason};
}

}  // namespace cgmeter

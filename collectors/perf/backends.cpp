#include "collectors/perf/backends.h"

#include <fmt/core.h>

#include "base/text.h"
#include "collectors/perf/bpf/bpf_backend.h"
#include "collectors/perf/cgroup/cgroup_backend.h"
#include "collectors/perf/cgroup/extra_backend.h"

namespace cgmeter {
namespace {

PmuKinds cgroup_event_kinds() {
  return {PmuKind::software, PmuKind::core};
}

bool has_software_extras(const Layout& layout) {
  return std::ranges::any_of(layout.extras(), [](const Layout::Extra& extra) {
    return std::ranges::count(extra.plan.groups, PmuKind::software, &CounterGroup::kind) > 0;
  });
}

}  // namespace

std::string_view backend_name(Backend backend) {
  constexpr auto kNames = std::to_array<std::string_view>({"none", "cgroup", "bpf", "bpf+cgroup"});
  return kNames.at(static_cast<size_t>(backend));
}

Backends::Backends(const BackendContext& context) : context_(context) {
  context_.host.observers.add(opener_);
  const BackendChoice choice = context.host.settings.perf.backend;
  if (choice != BackendChoice::automatic) reasons_.emplace_back("--perf.backend says so");
  if (choice == BackendChoice::cgroup) use_cgroup_backend(cgroup_event_kinds());
  if (choice == BackendChoice::bpf) prefer_bpf(cgroup_event_kinds());
  if (bpf_error_) {
    const auto& [code, message, remedy] = *bpf_error_;
    throw BpfUnavailable({code, "--perf.backend=bpf: " + message,
                          remedy + (remedy.empty() ? "" : ". ") + "Or use --perf.backend=cgroup"});
  }
  apply_layout();
}

Backends::~Backends() = default;

void Backends::choose_automatically() {
  constexpr size_t kCgroupsToFit = 500;
  PmuKinds for_bpf;
  PmuKinds if_they_fit;
  size_t needed = 0;
  for (const PmuKind kind : cgroup_event_kinds()) {
    const size_t descriptors = context_.layout.descriptors(kind);
    const bool is_used =
        descriptors > 0 || (kind == PmuKind::software && has_software_extras(context_.layout));
    if (!is_used || bpf_kinds_.contains(kind) || cgroup_kinds_.contains(kind)) continue;
    if (kind == PmuKind::software && !context_.host.settings.perf.few_cgroups) {
      for_bpf.insert(kind);
      reasons_.emplace_back("software events cost the workloads least with BPF");
    } else {
      if_they_fit.insert(kind);
      needed += kCgroupsToFit * descriptors;
    }
  }
  if (!if_they_fit.empty()) {
    const size_t budget = descriptor_budget(context_.host);
    reasons_.push_back(fmt::format(
        "{} cgroups would take {} descriptors{}, and the budget is {}", kCgroupsToFit, needed,
        if_they_fit.contains(PmuKind::software) ? "" : " for hardware events", budget));
    if (needed > budget) for_bpf.merge(if_they_fit);
  }
  if (for_bpf.contains(PmuKind::core)) {
    if (const auto error = BpfBackend::why_no_core_events(context_.host)) {
      if_they_fit.insert(for_bpf.extract(PmuKind::core));
      reasons_.back() += ", but BPF is not available for hardware events: " + error->text();
    }
  }
  if (!for_bpf.empty()) prefer_bpf(for_bpf);
  if (!if_they_fit.empty()) use_cgroup_backend(if_they_fit);
}

void Backends::prefer_bpf(const PmuKinds& kinds) {
  bpf_kinds_.insert(kinds.begin(), kinds.end());
  if (bpf_ == nullptr && !bpf_error_) {
    auto created = BpfBackend::create(context_, bpf_kinds_);
    if (created) {
      bpf_ = created->get();
      start(std::move(*created));
    } else {
      bpf_error_ = created.error();
    }
  }
  if (bpf_ == nullptr) use_cgroup_backend(std::exchange(bpf_kinds_, {}));
}

void Backends::use_cgroup_backend(const PmuKinds& kinds) {
  const bool is_first = cgroup_kinds_.empty();
  cgroup_kinds_.insert(kinds.begin(), kinds.end());
  if (is_first) start(std::make_unique<CgroupBackend>(context_, opener_, cgroup_kinds_));
}

void Backends::start(std::unique_ptr<PerfBackend> backend) {
  const Cgroup& root = context_.host.tree.root();
  if (root.identity) {  // the tree has started
    for_each_cgroup(root, [&](const Cgroup& cgroup) { backend->added(cgroup); });
  }
  context_.host.observers.add(*backend);
  running_.push_back(std::move(backend));
}

void Backends::apply_layout() {
  choose_automatically();
  if (extras_ == nullptr && !context_.layout.extras().empty()) {
    auto extras = std::make_unique<ExtraBackend>(context_, opener_);
    extras_ = extras.get();
    start(std::move(extras));
  }
  if (extras_ != nullptr) {  // first, as it tells the BPF backend which extra events to count
    extras_->share_with(bpf_kinds_.contains(PmuKind::software) ? bpf_ : nullptr);
    extras_->apply_layout();
  }
  for (const auto& backend : running_) {
    if (backend.get() != extras_ && backend.get() != bpf_) backend->apply_layout();
  }
  // The BPF backend starts counting at once, so it is updated last. Otherwise an event that moves
  // to BPF from another backend would briefly be counted by both.
  if (bpf_ != nullptr) bpf_->apply_layout();
}

void Backends::read() {
  context_.parked = {};
  for (const auto& backend : running_) backend->read();
  opener_.read();
}

BackendStatus Backends::status() const {
  BackendStatus status{opener_.usage()};
  if (bpf_ != nullptr) {
    status.descriptors += bpf_->usage().descriptors;
    status.bpf_entries = bpf_->usage().bpf_entries;
  }
  for (const PmuKind kind : cgroup_kinds_) {
    status.descriptors_per_container += context_.layout.descriptors(kind);
  }
  status.core_events_per_cgroup =
      cgroup_kinds_.contains(PmuKind::core) && context_.layout.descriptors(PmuKind::core) > 0;
  status.kind = Backend::cgroup;
  if (bpf_ != nullptr) status.kind = status.core_events_per_cgroup ? Backend::both : Backend::bpf;
  return status;
}

std::string Backends::reason() const {
  if (reasons_.empty()) return "there is nothing to count for all cgroups";
  return join(reasons_, "; ") +
         (bpf_error_ ? ", but BPF is not available: " + bpf_error_->text() : "");
}

std::optional<Error> Backends::try_bpf() const {
  TotalsByCgroup unused(context_.host.observers, Until::removed);
  const PmuKinds kinds = cgroup_event_kinds();
  const auto backend = BpfBackend::create({context_.host, system_perf_kernel(), context_.layout,
                                           unused, context_.retrials, context_.parked},
                                          kinds);
  return backend ? std::nullopt : std::optional(backend.error());
}

}  // namespace cgmeter

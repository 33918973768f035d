#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "collectors/perf/cgroup/container_matcher.h"
#include "collectors/perf/cgroup/event_anchors.h"
#include "collectors/perf/cgroup/opener.h"
#include "collectors/perf/cgroup/shared_extras.h"

namespace cgmeter {

class BpfBackend;

/// Decides which cgroups get the events of perf.extra. The Opener opens those events for each
/// chosen cgroup on each CPU, except the software events that the BPF backend counts: see
/// SharedExtras.
class ExtraBackend final : public PerfBackend {
 public:
  /// `opener` must outlive this.
  ExtraBackend(const BackendContext& context, Opener& opener);

  /// `bpf` is the backend that counts the software events, or null. This takes effect at
  /// apply_layout(), after which the caller must apply the layout to `bpf` too.
  void share_with(BpfBackend* bpf) { bpf_ = bpf; }

  void changed(const Cgroup& cgroup, std::string_view file) override;
  void named(const Cgroup& cgroup) override;
  void removed(const Cgroup& cgroup) override;
  void apply_layout() override;
  void read() override;

 private:
  using Entries = std::vector<size_t>;  // indexes into Layout::extras()
  /// The events for all cgroups that match the same set of perf.extra entries.
  struct Bundle {
    CpuGroupList cpu_groups;
    SharedExtras::Events shared;
    std::shared_ptr<const ExtraEvents> events;
  };
  struct Chosen final : Opener::Claim {
    Chosen(ExtraBackend& owner, const Cgroup& cgroup)
        : Claim(owner.context_, cgroup, Opener::Rank::extra), backend(owner) {}

    const CpuGroupList& wanted() const override { return bundle->cpu_groups; }
    void opening() override { backend.anchors_.hold(bundle->cpu_groups.cpu_groups()); }
    void opened() override;
    void suspended() override { totals().set_extras(nullptr); }

    ExtraBackend& backend;
    std::shared_ptr<const Bundle> bundle;
  };

  std::shared_ptr<const Bundle> bundle_for(const Entries& entries);
  std::set<const Bundle*> bundles_in_use() const;
  /// The groups whose events EventAnchors must hold open: the open groups and, on a host with
  /// isolated CPUs, also the groups that a new cgroup may open.
  CpuGroups anchored_groups() const;
  SharedExtras::Events shared_in_use() const;
  void reopen_shared();
  void match(const Cgroup& cgroup, Reach reach);
  /// Closes the cgroup's extra events. Returns whether the cgroup was in chosen_.
  bool close(const Cgroup& cgroup, Reach reach);

  BackendContext context_;
  Opener& opener_;
  BpfBackend* bpf_ = nullptr;
  SharedExtras shared_;
  std::vector<ContainerMatcher> matchers_;
  EventAnchors anchors_;
  std::map<Entries, std::weak_ptr<const Bundle>> bundles_;
  PerCgroup<Chosen> chosen_{context_.host.observers, Until::removed};
};

}  // namespace cgmeter

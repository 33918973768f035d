#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "collectors/perf/cgroup/container_matcher.h"
#include "collectors/perf/cgroup/event_anchors.h"
#include "collectors/perf/cgroup/open_sites.h"
#include "collectors/perf/cgroup/shared_extras.h"

namespace cgmeter {

class BpfBackend;

/// Opens the events of perf.extra on each CPU for each chosen cgroup, except those that it shares
/// with the BPF backend. It has a descriptor budget of its own, and never evicts another cgroup's
/// events.
class ExtraBackend final : public PerfBackend {
 public:
  explicit ExtraBackend(const BackendContext& context);

  /// `bpf` is the backend that counts the software events, or null. It takes effect at
  /// apply_layout(), after which the caller must apply the layout to `bpf` too.
  void share_with(BpfBackend* bpf) { bpf_ = bpf; }

  void changed(const Cgroup& cgroup, std::string_view file) override;
  void named(const Cgroup& cgroup) override;
  void removed(const Cgroup& cgroup) override;
  void apply_layout() override;
  void finish_opening() override;
  void wake(const CounterGroup& group) override;
  void read() override;
  BackendUsage usage() const override;

 private:
  using Entries = std::vector<size_t>;  // indexes into Layout::extras()
  /// What the cgroups that match the same entries get.
  struct Bundle {
    SiteList sites;
    SharedExtras::Events shared;
    std::shared_ptr<const ExtraEvents> events;
  };
  struct Chosen {
    OpenSites sites;
    std::shared_ptr<const Bundle> bundle;
    uint64_t inode = 0;  // of its perf_event directory
    DescriptorPool::Lease lease;
    Reach reach = Reach::housekeeping;  // of its next opening
    bool complete = false;
    bool waiting = false;  // for descriptors
  };

  std::shared_ptr<const Bundle> bundle_for(const Entries& entries);
  std::set<const Bundle*> bundles_in_use() const;
  /// Those that are open, and where CPUs are isolated all that a new cgroup may open.
  Sites anchored_sites() const;
  SharedExtras::Events shared_in_use() const;
  void reopen_shared();
  void match(const Cgroup& cgroup, Reach reach);
  void enqueue(const Cgroup& cgroup, Reach reach);
  void open_queued(Clock::duration time);
  void open(const Cgroup& cgroup, Chosen& chosen);
  void close(const Cgroup& cgroup, Reach reach);

  BackendContext context_;
  BpfBackend* bpf_ = nullptr;
  SharedExtras shared_;
  std::vector<ContainerMatcher> matchers_;
  EventAnchors anchors_;
  std::map<Entries, std::weak_ptr<const Bundle>> bundles_;
  std::unordered_map<const Cgroup*, Chosen> chosen_;
  std::map<uint64_t, const Cgroup*> pending_;  // by instance, so the oldest first
  size_t descriptors_ = 0;
  Timer open_timer_;
};

}  // namespace cgmeter

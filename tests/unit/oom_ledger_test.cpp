#include "collectors/stats/oom/oom_ledger.h"

#include "base/files.h"
#include "tests/support/catch.h"

namespace cgmeter {
namespace {

/// A host whose root alone has a subtree's count, as on v1, unless a test sets another.
struct OomHost {
  OomHost() {
    root.id = "/";
    root.found_at_start = true;
    pod = &add(root, "pod");
    app = &add(*pod, "app");
    sidecar = &add(*pod, "sidecar");
    round();
  }

  Cgroup& add(Cgroup& parent, const std::string& name) {
    auto made = std::make_unique<Cgroup>();
    Cgroup& child = *made;
    parent.children.emplace(name, std::move(made));
    child.id = join_path(parent.id, name);
    child.parent = &parent;
    child.depth = parent.depth + 1;
    return child;
  }

  void remove(Cgroup& cgroup) {
    auto entry = const_cast<Cgroup*>(cgroup.parent)
                     ->children.extract(cgroup.id.substr(cgroup.id.rfind('/') + 1));
    ledger.removed(cgroup);
    departed.push_back(std::move(entry.mapped()));
  }

  void forget(const Cgroup& cgroup) {
    ledger.forget(cgroup);
    observers.forget(cgroup);
  }

  /// Returns whether a kill is in doubt.
  bool round(Clock::duration pause = OomLedger::kGracePeriod) {
    ledger.begin_round();
    for (const auto& [cgroup, kills] : subtree) ledger.set_subtree(*cgroup, kills);
    for_each_cgroup(root, [&](const Cgroup& cgroup) { ledger.set_own(cgroup, own[&cgroup]); });
    now += pause;
    return ledger.settle(root, now, true);
  }

  /// Of the root, the pod, the app and the sidecar.
  std::vector<uint64_t> settled_kills() {
    for (int i = 0; i < 3; ++i) round();
    CHECK_FALSE(round());
    std::vector<uint64_t> kills;
    for (const Cgroup* cgroup : {&root, pod, app, sidecar}) {
      kills.push_back(ledger.kills(*cgroup).value_or(0));
    }
    return kills;
  }

  CgroupObservers observers;
  OomLedger ledger{observers};
  Cgroup root;
  Cgroup* pod = nullptr;
  Cgroup* app = nullptr;
  Cgroup* sidecar = nullptr;
  std::vector<std::unique_ptr<const Cgroup>> departed;
  std::map<const Cgroup*, uint64_t> own;
  std::map<const Cgroup*, uint64_t> subtree{{&root, 5}};  // from before the start
  Clock::time_point now;
};

using Kills = std::vector<uint64_t>;

}  // namespace

TEST_CASE("a restarted container gets the kills of its earlier runs that were never read") {
  OomHost host;
  Cgroup* container = host.app;
  uint64_t served_before = 0;
  for (uint64_t run = 1; run <= 3; ++run) {
    container->selected = true;
    container->workload.kind = WorkloadKind::container;
    Cgroup& payload = host.add(*container, "container");
    host.round();
    if (run == 1) host.ledger.set_own(payload, 1);
    ++host.subtree[&host.root];
    host.remove(payload);
    host.remove(*container);
    served_before += host.ledger.kills(*container).value_or(0);  // which Continuity carries over
    host.forget(payload);
    host.forget(*container);
    host.app = container = &host.add(*host.pod, "app");
    CHECK(host.settled_kills() == Kills{0, 0, run - served_before, 0});
  }
}

TEST_CASE_METHOD(OomHost, "a kill that the host counts before the cgroup does is booked once") {
  ++subtree[&root];
  CHECK(round());
  CHECK(round(std::chrono::milliseconds(1)));
  ++own[app];
  CHECK(settled_kills() == Kills{0, 0, 1, 0});
}

TEST_CASE_METHOD(OomHost, "a lost kill goes to the lowest cgroup that must have held it") {
  ++subtree[&root];
  SECTION("the only one that was removed") {
    remove(*app);
    CHECK(settled_kills() == Kills{0, 0, 1, 0});
  }
  SECTION("not one that was read after the kill") {
    remove(*app);
    round();
    remove(*sidecar);
    remove(*pod);
    CHECK(settled_kills() == Kills{0, 0, 1, 0});
  }
  SECTION("the parent of two") {
    remove(*app);
    remove(*sidecar);
    CHECK(settled_kills() == Kills{0, 1, 0, 0});
  }
  SECTION("the parent of one that no longer lingers") {
    remove(*app);
    forget(*app);
    CHECK(settled_kills() == Kills{0, 1, 0, 0});
  }
  SECTION("the parent whose count shows it, and not the root as well") {
    ++subtree[pod];
    CHECK(settled_kills() == Kills{0, 1, 0, 0});
  }
  SECTION("the root, for a cgroup that was never seen") {
    CHECK(settled_kills() == Kills{1, 0, 0, 0});
  }
}

TEST_CASE_METHOD(OomHost, "a kill that was seen is not booked again when its cgroup goes") {
  ++subtree[&root];
  ++subtree[pod];
  ledger.set_own(*app, 1);
  remove(*app);
  CHECK(settled_kills() == Kills{0, 0, 1, 0});
}

TEST_CASE_METHOD(OomHost, "the count of kills does not fall when the kernel's starts again") {
  ledger.set_own(*app, 3);
  ledger.set_own(*app, std::nullopt);
  CHECK(ledger.kills(*app) == 3U);
  ledger.set_own(*app, 1);
  CHECK(ledger.kills(*app) == 4U);
}

}  // namespace cgmeter

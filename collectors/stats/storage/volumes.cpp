#include "collectors/runtime/volumes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "collectors/runtime/cgroup_path.h"
#include "collectors/stats/context.h"
#include "collectors/tree/selector.h"

namespace cgmeter {
namespace {

constexpr Family kVolumeUsage{"container_volume_usage_bytes", Family::gauge, Family::count,
                              "Size of the files in a named volume that the container mounts, or "
                              "on the root that none does."};

constexpr size_t kMaxVolumes = 1024;
/// How often a volume's directory is looked up again, because the volume may have been removed and
/// recreated with other options.
constexpr std::chrono::minutes kVolumeLookupPause{1};

class VolumeCollector final : public Collector {
 public:
  explicit VolumeCollector(StatsContext& context) : context_(context) {}

  void collect(const Scrape& scrape) override {
    if (scrape.reading.purpose() != Reading::Purpose::scrape) return;
    Uses uses = find_uses(scrape);
    const bool had_excess = std::exchange(has_excess_, uses.size() > kMaxVolumes);
    if (has_excess_) leave_out_excess(uses);
    if (has_excess_ && !had_excess) {
      context_.faults.count(Fault::layer_walk,
                            {E2BIG, fmt::format("leaving out the volumes past {}", kMaxVolumes)});
    }
    std::erase_if(volumes_, [&](const auto& entry) { return !uses.contains(entry.first); });
    look_up_due(uses);

    std::map<std::string, uint64_t> unmounted;  // bytes by name; Docker and Podman may share a name
    for (const auto& [key, containers] : uses) {
      Volume& volume = volumes_[key];
      if (volume.directory.empty()) continue;
      const auto usage = context_.storage.latest(volume.measured, {volume.directory}, walk_layer);
      if (!usage) continue;
      for (const CgroupSamples* samples : containers)
        samples->add(kVolumeUsage, usage->files.apparent_bytes, {{"volume", key.name}});
      if (containers.empty()) unmounted[key.name] += usage->files.apparent_bytes;
    }
    context_.storage.dispatch();
    const auto cgroups = scrape.cgroups.all();
    if (cgroups.empty() || !cgroups.front().cgroup.is_root()) return;
    for (const auto& [name, bytes] : unmounted)
      cgroups.front().add(kVolumeUsage, bytes, {{"volume", name}});
  }

 private:
  struct Key {
    uid_t user;
    std::string store;
    std::string name;

    auto operator<=>(const Key&) const = default;
  };
  struct Volume {
    std::string directory;  // empty if the volume can't be measured
    std::optional<Clock::time_point> looked_up;
    StorageMeter::Measured measured;
  };
  using Uses = std::map<Key, std::vector<const CgroupSamples*>>;

  /// The volumes of the running containers, and the other volumes of root's runtimes.
  Uses find_uses(const Scrape& scrape) {
    Uses uses;
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Container* container = samples.cgroup.container.get();
      if (container == nullptr) continue;
      for (const std::string& name : container->volumes)
        uses[{delegated_user(samples.cgroup.id), container->volume_store, name}].push_back(
            &samples);
    }
    // Unmounted volumes are left out if include or exclude patterns are set, because a volume that
    // seems unmounted may belong to a container that the patterns hide.
    if (!context_.tree.root().selected || context_.selector.has_patterns()) return uses;
    RuntimeSearch search = context_.runtimes.search();
    for (const HostPath& store : volume_stores(search)) {
      for (const std::string& name : search.subdirectories(store)) {
        if (is_volume_name(name)) uses.try_emplace({0, store.text, name});
      }
    }
    context_.runtimes.report_transient_failure(search);
    return uses;
  }

  /// Drops all but kMaxVolumes volumes. Keeps root's volumes first, and among those the mounted
  /// ones.
  static void leave_out_excess(Uses& uses) {
    std::vector<Uses::iterator> ranked;
    ranked.reserve(uses.size());
    for (auto use = uses.begin(); use != uses.end(); ++use) ranked.push_back(use);
    std::ranges::stable_sort(ranked, {}, [](const Uses::iterator& use) {
      return std::pair(use->first.user != 0, use->second.empty());
    });
    for (size_t i = kMaxVolumes; i < ranked.size(); ++i) uses.erase(ranked[i]);
  }

  /// Finds the directories of the volumes that are new or due, one store at a time.
  void look_up_due(const Uses& uses) {
    const Clock::time_point now = Clock::now();
    std::map<std::pair<uid_t, std::string>, std::vector<std::string>> due;
    for (const auto& [key, containers] : uses) {
      const auto looked_up = volumes_[key].looked_up;
      if (!looked_up || now - *looked_up >= kVolumeLookupPause)
        due[{key.user, key.store}].push_back(key.name);
    }
    for (const auto& [place, names] : due) {
      const HostPath store{place.second, place.first};
      context_.runtimes.within_budget(store.user, [&, &names = names] { look_up(store, names); });
    }
  }

  void look_up(const HostPath& store, const std::vector<std::string>& names) {
    RuntimeSearch search = context_.runtimes.search(store.user);
    const std::vector<std::string> directories = volume_directories(search, store, names);
    if (context_.runtimes.report_transient_failure(search)) return;
    for (size_t i = 0; i < names.size(); ++i) {
      Volume& volume = volumes_[{store.user, store.text, names[i]}];
      volume.directory = directories[i];
      volume.looked_up = Clock::now();
    }
  }

  StatsContext& context_;
  std::map<Key, Volume> volumes_;
  bool has_excess_ = false;
};

}  // namespace

const CollectorFactory make_volumes_collector = stateful<VolumeCollector>;

}  // namespace cgmeter

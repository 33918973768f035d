#include <sys/stat.h>

#include <algorithm>
#include <unordered_map>

#include "base/files.h"
#include "collectors/stats/factories.h"
#include "collectors/tree/values.h"

namespace cgmeter {
namespace {

constexpr Family kLastSeen{"container_last_seen", Family::gauge, Family::count,
                           "When the cgroup was last read, in seconds since 1970."};
constexpr Family kStartTime{"container_start_time_seconds", Family::gauge, Family::count,
                            "When the container started, in seconds since 1970."};
constexpr Family kCreationTime{"container_creation_time_seconds", Family::gauge, Family::count,
                               "When the container was created, in seconds since 1970."};
constexpr Family kHealth{"container_health_state", Family::gauge, Family::real,
                         "1 if the health check passes, 0 if it does not, -1 without a check."};

Number unix_seconds(std::optional<std::chrono::system_clock::time_point> time) {
  if (!time || time->time_since_epoch().count() < 0) return std::nullopt;
  return static_cast<uint64_t>(
      std::chrono::floor<std::chrono::seconds>(time->time_since_epoch()).count());
}

double health_value(const Container* container) {
  if (container == nullptr || container->health == Container::Health::unchecked) return -1;
  return container->health == Container::Health::healthy ? 1 : 0;
}

uint64_t read_boot_time(const Paths& paths) {
  constexpr std::array<std::string_view, 1> kKey{"btime"};
  std::array<Number, 1> value;
  if (const auto text = read_file(join_path(paths.procfs, "stat")).or_absent())
    parse_keyed(*text, kKey, value);
  return value[0].value_or(0);
}

class LifecycleCollector final : public Collector {
 public:
  explicit LifecycleCollector(const CollectorContext& context)
      : mounts_(context.files.mounts()), boot_time_(read_boot_time(context.settings.paths)) {}

  void added(Cgroup& cgroup) override { made_[&cgroup] = time_made(cgroup); }
  void removed(Cgroup& cgroup) override { made_.erase(&cgroup); }

  void collect(const Scrape& scrape, Reading& reading) override {
    const Number now = unix_seconds(scrape.time);
    for (const Cgroup* cgroup : scrape.cgroups) {
      const Container* container = cgroup->container.get();
      const Number created = container != nullptr ? unix_seconds(container->created) : Number{};
      const Number started = container != nullptr ? unix_seconds(container->started) : Number{};
      const Number made = made_[cgroup];
      const CgroupSamples samples(reading, *cgroup);
      samples.add(kLastSeen, now);
      samples.add(kStartTime, started ? started : made);
      samples.add(kCreationTime, created ? created : made);
      reading.add_real(kHealth, cgroup->subject, health_value(container));
    }
  }

 private:
  /// The kernel keeps no such time. The nearest is the oldest mtime of the directory, which a new
  /// child can move, and of a file that is never written.
  Number time_made(const Cgroup& cgroup) const {
    Number oldest;
    for (size_t i = 0; i < mounts_.hierarchies().size(); ++i) {
      if (cgroup.directories.at(i).inode == 0) continue;
      const Hierarchy& hierarchy = mounts_.hierarchies()[i];
      for (const char* file : {"", hierarchy.v2 ? "cgroup.events" : "cgroup.clone_children"}) {
        const std::string path = join_path(cgroup.relative_path(), file);
        struct stat status {};
        if (::fstatat(hierarchy.root.get(), path.c_str(), &status, 0) != 0) continue;
        const auto modified = static_cast<uint64_t>(std::max<time_t>(status.st_mtime, 0));
        oldest = std::min(oldest.value_or(UINT64_MAX), std::max(modified, boot_time_));
      }
      if (oldest && !cgroup.found_at_start) break;  // all its directories are new
    }
    return oldest;
  }

  const Mounts& mounts_;
  uint64_t boot_time_;
  std::unordered_map<const Cgroup*, Number> made_;
};

}  // namespace

std::unique_ptr<Collector> make_lifecycle_collector(const CollectorContext& context) {
  return std::make_unique<LifecycleCollector>(context);
}

}  // namespace cgmeter

#include "base/files.h"
#include "collectors/kernel/sysfs.h"
#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr std::array<std::string_view, 1> kHugetlbEventKeys{"max"};

/// The page size as the kernel spells it in file names: "64KB", "2MB", "1GB".
std::string page_size_name(uint64_t kib) {
  if (kib >= (1U << 20)) return std::to_string(kib >> 20) + "GB";
  if (kib >= (1U << 10)) return std::to_string(kib >> 10) + "MB";
  return std::to_string(kib) + "KB";
}

class HugetlbCollector final : public Collector {
 public:
  explicit HugetlbCollector(StatsContext& context) : values_(context) {
    const std::string directory = join_path(context.settings.paths.sysfs, "kernel/mm/hugepages");
    for (const auto& [kib, path] : numbered_entries(directory, "hugepages-", "kB")) {
      const std::string name = page_size_name(kib);
      sizes_.push_back({"hugetlb." + name + ".", LabelSet{{"pagesize", name}}});
    }
  }

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      for (const PageSize& size : sizes_) {
        const auto number = [&](std::string_view ending) {
          return values_.number(cgroup, Controller::hugetlb, file(size, ending));
        };
        if (values_.is_v2(Controller::hugetlb)) {
          const Number reserved = number("rsvd.current");
          samples.add(kHugetlbUsage, reserved ? reserved : number("current"), size.labels);
          const auto [refused] =
              values_.keyed(cgroup, Controller::hugetlb, file(size, "events"), kHugetlbEventKeys);
          samples.add(kHugetlbFailcnt, refused, size.labels);
        } else {
          samples.add(kHugetlbUsage, number("usage_in_bytes"), size.labels);
          samples.add(kHugetlbPeak, number("max_usage_in_bytes"), size.labels);
          samples.add(kHugetlbFailcnt, number("failcnt"), size.labels);
        }
      }
    }
  }

 private:
  struct PageSize {
    std::string file_prefix;
    LabelSet labels;
  };

  std::string_view file(const PageSize& size, std::string_view ending) {
    return file_.assign(size.file_prefix).append(ending);
  }

  CgroupValues values_;
  std::vector<PageSize> sizes_;
  std::string file_;
};

}  // namespace

const CollectorFactory make_hugetlb_collector = stateful<HugetlbCollector>;

}  // namespace cgmeter

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "collectors/tree/process_table.h"

namespace cgmeter {

struct NetworkNamespace {
  int pid = 0;                         ///< a process in it
  std::vector<SubjectIndex> subjects;  ///< the cgroups that report it
  bool is_hosts = false;

  void add(Reading& reading, const Family& family, uint64_t value, std::string_view labels) const {
    for (const SubjectIndex subject : subjects) reading.add(family, subject, value, labels);
  }
};

/// Which network namespaces a scrape reports, so that each is read once.
class NetworkNamespaces {
 public:
  explicit NetworkNamespaces(std::shared_ptr<ProcessTable> table) : table_(std::move(table)) {}

  const std::vector<NetworkNamespace>& of(const Scrape& scrape);
  ProcFiles& proc() { return table_->proc(); }

 private:
  /// The inode that stands for the namespace of that process.
  std::optional<ino_t> identify(std::optional<int> pid);

  std::shared_ptr<ProcessTable> table_;
  std::optional<uint64_t> scrape_;
  std::vector<NetworkNamespace> namespaces_;
};

}  // namespace cgmeter

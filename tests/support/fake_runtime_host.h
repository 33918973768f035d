#pragma once

#include <memory>
#include <optional>
#include <string>

#include "collectors/runtime/container_resolver.h"
#include "tests/support/temp_dir.h"

namespace cgmeter::test {

/// A host's root directory for runtimes' state files, and a ContainerResolver that reads it.
struct FakeRuntimeHost {
  TempDir root;
  RuntimeSettings settings;  ///< takes effect at the first find()
  EventLoop loop;
  std::map<Fault, uint64_t> errors;
  Faults faults{[this](Fault reason, uint64_t times) { errors[reason] += times; }};
  Paths paths{root.path(), root / "proc"};
  MountTable mounts{paths};
  std::optional<ContainerResolver> resolver;

  std::shared_ptr<const Container> find(const std::string& cgroup) {
    if (!resolver) resolver.emplace(paths, settings, mounts, loop, faults);
    return resolver->find(cgroup, classify_cgroup(cgroup));
  }

  /// As find(), but an empty Container stands for none.
  Container get(const std::string& cgroup) {
    const auto container = find(cgroup);
    return container ? *container : Container{};
  }
};

/// The value of an exported label, or empty.
inline std::string label_of(const Container& container, const std::string& name) {
  for (const auto& [key, value] : container.labels.pairs()) {
    if (key == name) return std::string(value);
  }
  return {};
}

}  // namespace cgmeter::test

#include "collectors/runtime/tenants.h"

#include "base/text.h"
#include "collectors/runtime/cgroup_path.h"
#include "metrics/labels.h"

namespace cgmeter {
namespace {

/// The outermost ancestor of `path` that is a container, a service or a scope. Empty if there is
/// none.
std::string_view outermost_delegation(std::string_view path) {
  for (size_t end = path.find('/', 1); end != std::string_view::npos;
       end = path.find('/', end + 1)) {
    const std::string_view above = path.substr(0, end);
    const bool is_lxc = above.starts_with("/lxc.payload.") || above.starts_with("/lxc/");
    if (is_lxc || above.ends_with(".service") || above.ends_with(".scope") ||
        classify_cgroup(above).kind == CgroupRole::container) {
      return above;
    }
  }
  return {};
}

}  // namespace

size_t label_bytes_of(const Container& container) {
  size_t bytes = 0;
  for (const std::string* name : {&container.name, &container.image, &container.container,
                                  &container.pod, &container.pod_namespace}) {
    bytes += escaped_size(to_valid_utf8(*name));
  }
  for (const auto& [name, value] : container.labels.pairs())
    bytes += name.size() + escaped_size(value);
  // An exported label is stored three times: in the Container, in the cgroup's identity, and in an
  // encoder's cache.
  return 3 * bytes + container.unexported_labels.key().size();
}

void Tenant::add_labels(const Container& container) {
  if (!all_labels_) return;
  const size_t bytes = label_bytes_of(container);
  label_bytes_ += bytes;
  all_labels_->bytes += bytes;
}

void Tenant::remove_labels(const Container& container) {
  if (!all_labels_) return;
  const size_t bytes = label_bytes_of(container);
  label_bytes_ -= bytes;
  all_labels_->bytes -= bytes;
}

bool Tenant::has_room_for(size_t bytes) const {
  return !all_labels_ || label_bytes_ + all_labels_->bytes + 2 * bytes <= all_labels_->limit;
}

std::shared_ptr<Tenant> Tenants::of(std::string_view path) {
  const std::string_view delegation = outermost_delegation(path);
  const std::string_view top =
      delegation.empty() ? parent_cgroup(path).substr(0, path.find('/', 1)) : delegation;
  if (const auto known = by_path_.find(top); known != by_path_.end()) return known->second;
  if (by_path_.size() >= prune_at_) {
    // Keep a tenant until its CPU debt is repaid. Otherwise a tenant could clear its debt by
    // removing its cgroups.
    std::erase_if(by_path_, [now = Clock::now()](const auto& entry) {
      return entry.second.use_count() == 1 && entry.second->lookups().debt(now).count() == 0;
    });
    prune_at_ = 2 * by_path_.size();
  }
  return by_path_[std::string(top)] =
             std::make_shared<Tenant>(budget_, delegation.empty() ? nullptr : labels_);
}

}  // namespace cgmeter

#include "collectors/kernel/cgroup_view.h"

namespace cgmeter {
namespace {

/// Removes `prefix` from `path` if it matches whole components.
bool strip_components(std::string_view& path, std::string_view prefix) {
  if (!path.starts_with(prefix) || (path.size() > prefix.size() && path[prefix.size()] != '/')) {
    return false;
  }
  path.remove_prefix(prefix.size());
  return true;
}

std::string_view final_component(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? path : path.substr(slash);
}

}  // namespace

CgroupView::CgroupView(std::string_view own_path, std::string_view own_id) {
  if (own_path == "/") own_path = {};
  if (own_id == "/") own_id = {};
  while (!own_path.empty() && final_component(own_path) == final_component(own_id)) {
    const size_t size = final_component(own_path).size();
    own_path.remove_suffix(size);
    own_id.remove_suffix(size);
  }
  path_prefix_ = own_path;
  id_prefix_ = own_id;
}

bool CgroupView::translate(std::string_view path, std::string& id) const {
  if (!strip_components(path, path_prefix_)) return false;
  std::string_view base = id_prefix_;
  while (strip_components(path, "/..")) {
    if (base.empty()) return false;
    base.remove_suffix(final_component(base).size());
  }
  id.assign(base);
  if (path != "/") id.append(path);
  if (id.empty()) id = "/";
  return true;
}

}  // namespace cgmeter

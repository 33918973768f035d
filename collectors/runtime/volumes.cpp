#include "collectors/runtime/volumes.h"

#include "collectors/runtime/cgroup_path.h"
#include "collectors/runtime/podman_database.h"

namespace cgmeter {
namespace {

/// Whether the volume's files are in its own _data directory. Docker writes opts.json only for a
/// volume with options. The file's presence is not enough to tell, because a size limit is an
/// option too.
bool has_own_files_in_docker(RuntimeSearch& search, const HostPath& volume) {
  const auto options = search.read(volume / "opts.json");
  return !options || JsonView::parse(*options)["MountDevice"].text().empty();
}

bool has_own_files_in_podman(PodmanDatabase& database, const std::string& name) {
  const JsonView config =
      JsonView::parse(database.get(PodmanDatabase::Record::volume, name).value_or(""));
  const std::string driver = config["volumeDriver"].text();
  return config.is_object() && (driver.empty() || driver == "local") &&
         !config["volumeOptions"].has("device") && !config["volumeOptions"].has("type");
}

}  // namespace

std::vector<HostPath> volume_stores(RuntimeSearch& search) {
  std::vector<HostPath> stores;
  for (const auto& roots : {docker_stores(search), storage_graph_roots(search)}) {
    for (const HostPath& root : roots) stores.push_back(root / "volumes");
  }
  return stores;
}

std::vector<std::string> volume_directories(RuntimeSearch& search, const HostPath& store,
                                            const std::vector<std::string>& names) {
  std::vector<std::string> directories;
  const auto add_all = [&](const auto& has_own_files) {
    for (const std::string& name : names) {
      const auto directory = has_own_files(name)
                                 ? search.value_of(search.files.directory(store / name / "_data"))
                                 : std::nullopt;
      directories.push_back(directory.value_or(""));
    }
  };
  const HostPath root{std::string(parent_cgroup(store.text)), store.user};
  const bool is_podmans = PodmanDatabase::visit_below(search, root, [&](PodmanDatabase& database) {
    add_all([&](const std::string& name) { return has_own_files_in_podman(database, name); });
    return true;
  });
  if (!is_podmans)
    add_all([&](const std::string& name) { return has_own_files_in_docker(search, store / name); });
  return directories;
}

}  // namespace cgmeter

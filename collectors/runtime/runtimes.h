#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/runtime/host_files.h"
#include "collectors/runtime/state_parsers.h"
#include "config/settings.h"

namespace cgmeter {

/// A file that changes while its container runs.
struct LiveFile {
  enum Kind { pid, podman_health, docker_config };

  Kind kind = pid;
  TrackedFile file;
};

/// What a runtime's files say about a container.
struct FoundContainer {
  ContainerState state;
  std::vector<LiveFile> live_files;  ///< not yet applied to `state`
  bool database_unreadable = false;  ///< a retry may find more labels
  bool pod_lacks_pause = false;      ///< no pause process holds the pod's network namespace
  /// A containerd snapshotter made the writable layer, whose path is only in the container's
  /// mountinfo.
  bool has_snapshot = false;
  HostPath logs;  ///< the log directory, whose size is added to that layer's
};

/// One search of the runtimes' state files. The search continues after a file fails, since another
/// runtime or directory may have the answer. `failure` keeps the most important error.
struct RuntimeSearch {
  HostFiles& files;
  const RuntimeSettings& settings;
  uid_t user = 0;  ///< if not 0, only the state of this user's rootless runtimes is searched
  std::optional<Error> failure;  ///< the first transient error, or else the first error

  void fail(const Error& error);
  /// Records that the file is malformed. Returns nullopt, for the caller to return.
  std::nullopt_t fail_malformed(const HostPath& path);
  /// For a database that could not be parsed. Records the read error if there was one, and
  /// otherwise that the file is malformed.
  void fail_unreadable(const HostFile& file, const HostPath& path);
  /// Returns the value that was read, if any. If the read failed, records the failure.
  template <typename T>
  std::optional<T> value_of(Read<T> read) {
    if (read.failure()) fail(*read.failure());
    return read;
  }

  std::optional<HostFile> open(const HostPath& path) { return value_of(files.open(path)); }
  std::optional<std::string> read(const HostPath& path,
                                  HostFiles::Target target = HostFiles::Target::state_file);
  /// Returns an empty string if the file can't be read.
  std::string read_config(const HostPath& path);
  std::string read_toml_string(const HostPath& path, std::string_view key);
  std::vector<std::string> subdirectories(const HostPath& path);

  /// The path `rest` below the user's home directory, or an empty path if the home is unknown.
  HostPath in_home(std::string_view rest);
  /// The candidate directories that exist, without duplicates. A path below /run is also tried
  /// below /var/run, which is where cAdvisor's usual volume mounts put the host's /run.
  std::vector<HostPath> existing(std::initializer_list<HostPath> candidates);
  /// Sets `writable_directories` or, if the layer is not visible to this process, `hidden_layer`.
  void set_writable(Container& container, const HostPath& layer, const HostPath& logs);
};

/// The bucket at `path` in a bbolt database; see read_bolt_bucket().
std::optional<StringMap> read_bolt_file(const HostFile& file,
                                        const std::vector<std::string_view>& path);

std::vector<HostPath> docker_roots(RuntimeSearch& search);
/// The directories that hold `containers` and `volumes`: each data-root and, for userns-remap, its
/// subdirectories UID.GID.
std::vector<HostPath> docker_stores(RuntimeSearch& search);
std::optional<FoundContainer> find_in_docker(RuntimeSearch& search, const std::string& id);

/// The directories that hold NAMESPACE/ID/config.json.
std::vector<HostPath> containerd_task_directories(RuntimeSearch& search);
std::optional<FoundContainer> find_in_containerd(RuntimeSearch& search, const std::string& id);

/// The storage that CRI-O and Podman share: graph roots are persistent, run roots last one boot.
std::vector<HostPath> storage_graph_roots(RuntimeSearch& search);
std::vector<HostPath> storage_run_roots(RuntimeSearch& search);
std::optional<FoundContainer> find_in_crio(RuntimeSearch& search, const std::string& id);
std::optional<FoundContainer> find_in_podman(RuntimeSearch& search, const std::string& id);

/// Finds a pod's names in the names of the kubelet's log directories. Sets only `pod` and
/// `pod_namespace`.
std::optional<Container> find_pod_in_logs(RuntimeSearch& search, std::string_view uid);

}  // namespace cgmeter

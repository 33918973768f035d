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
  HostPath path;
};

/// What a runtime's files say about a container.
struct FoundContainer {
  ContainerState state;
  std::vector<LiveFile> live_files;  ///< not yet applied to `state`
  bool database_unreadable = false;  ///< a retry may find more labels
  bool pod_lacks_pause = false;      ///< no sandbox process shows the pod's network
  /// A containerd snapshotter made its writable layer, which only its mounts name.
  bool has_snapshot = false;
  HostPath logs;  ///< to count with that layer
};

/// One search of the runtimes' state. It continues past files that fail, since another runtime or
/// directory may have the answer, and keeps the failure that matters most.
struct RuntimeSearch {
  HostFiles& files;
  const RuntimeSettings& settings;
  uid_t user = 0;                ///< not 0: only in the state of that user's rootless runtimes
  std::optional<Error> failure;  ///< the first that is transient, or else the first

  void fail(const Error& error);
  /// Returns nullopt, for the caller to return.
  std::nullopt_t fail_malformed(const HostPath& path);
  /// For a database that gave no answer: it is malformed unless a read failed.
  void fail_unreadable(const HostFile& file, const HostPath& path);
  /// The value, if there is one. Records a failure.
  template <typename T>
  std::optional<T> value_of(Read<T> read) {
    if (read.failure()) fail(*read.failure());
    return read;
  }

  std::optional<HostFile> open(const HostPath& path) { return value_of(files.open(path)); }
  std::optional<std::string> read(const HostPath& path,
                                  HostFiles::Target target = HostFiles::Target::state_file);
  /// Empty if it can't be read.
  std::string read_config(const HostPath& path);
  std::string read_toml_string(const HostPath& path, std::string_view key);
  std::vector<std::string> subdirectories(const HostPath& path);

  /// `rest` below the user's home; a path that names nothing if the home is unknown.
  HostPath in_home(std::string_view rest);
  /// The candidates that exist, without duplicates. /run is also tried as /var/run, where
  /// cAdvisor's usual mounts put it.
  std::vector<HostPath> existing(std::initializer_list<HostPath> candidates);
  /// Sets `writable_directories`, unless the layer can't be seen.
  void set_writable(Container& container, const HostPath& layer, const HostPath& logs);
};

/// The bucket at `path` in a bbolt database; see read_bolt_bucket().
std::optional<StringMap> read_bolt_file(const HostFile& file,
                                        const std::vector<std::string_view>& path);

std::vector<HostPath> docker_roots(RuntimeSearch& search);
std::optional<FoundContainer> find_in_docker(RuntimeSearch& search, const std::string& id);

/// The directories that hold NAMESPACE/ID/config.json.
std::vector<HostPath> containerd_task_directories(RuntimeSearch& search);
std::optional<FoundContainer> find_in_containerd(RuntimeSearch& search, const std::string& id);

/// The storage that CRI-O and Podman share: graph roots are persistent, run roots last one boot.
std::vector<HostPath> storage_graph_roots(RuntimeSearch& search);
std::vector<HostPath> storage_run_roots(RuntimeSearch& search);
std::optional<FoundContainer> find_in_crio(RuntimeSearch& search, const std::string& id);
std::optional<FoundContainer> find_in_podman(RuntimeSearch& search, const std::string& id);

/// The JSON record of the container `id` in the database below one of `roots`: SQLite since Podman
/// 4.8, bbolt before. Empty if there is no database or no record; nothing if it is unreadable.
std::optional<std::string> read_podman_record(RuntimeSearch& search,
                                              const std::vector<HostPath>& roots,
                                              const std::string& id);

/// The same from the bytes of an SQLite database, which may be damaged or malicious.
std::optional<std::string> parse_podman_sqlite(std::string database, std::string_view id);

/// Only `pod` and `pod_namespace`, from the kubelet's log directories.
std::optional<Container> find_pod_in_logs(RuntimeSearch& search, std::string_view uid);

}  // namespace cgmeter

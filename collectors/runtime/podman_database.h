#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/runtime/runtimes.h"

struct sqlite3;

namespace cgmeter {

/// Podman's database, which is SQLite since Podman 4.8, and bbolt before. The file may be damaged
/// or malicious. No lock is taken, so nothing here can block Podman.
class PodmanDatabase {
 public:
  /// The kinds of record. An `exit_code` record is a decimal number, and the others are JSON. The
  /// key is a volume's name for `volume`, and otherwise a container's ID.
  enum class Record { config, state, exit_code, volume };

  /// Calls `visit` with each database below a storage root, until `visit` returns true. Returns
  /// whether it did.
  static bool visit_below(RuntimeSearch& search, const HostPath& root,
                          const std::function<bool(PodmanDatabase&)>& visit);

  /// `file` has been opened at `path`. Failures to read it are recorded in `search`, which must
  /// outlive this object.
  PodmanDatabase(RuntimeSearch& search, HostPath path, HostFile file);
  /// Takes the bytes of an SQLite database.
  explicit PodmanDatabase(std::string sqlite_bytes) { load_sqlite(std::move(sqlite_bytes)); }
  PodmanDatabase(const PodmanDatabase&) = delete;
  PodmanDatabase& operator=(const PodmanDatabase&) = delete;

  /// An empty string if there is no such record, and nullopt if the database is unreadable.
  std::optional<std::string> get(Record record, const std::string& key);
  /// Empty if the database is unreadable.
  std::vector<std::string> container_ids();
  const HostPath& path() const { return path_; }
  bool is_bolt() const { return is_bolt_; }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  void load_sqlite(std::string bytes);
  /// The first column of each row. The statement may have one parameter, which gets `key`.
  std::optional<std::vector<std::string>> select(const char* statement, std::string_view key = {});
  std::optional<std::string> get_from_bolt(Record record, const std::string& key) const;

  RuntimeSearch* search_ = nullptr;
  HostPath path_;
  HostFile file_;
  bool is_bolt_ = false;
  std::string bytes_;  // the copy that connection_ queries
  std::unique_ptr<sqlite3, Close> connection_;
};

}  // namespace cgmeter

#include <sqlite3.h>

#include <memory>

#include "collectors/runtime/runtimes.h"

namespace cgmeter {
namespace {

constexpr size_t kMaxSqliteBytes = size_t{64} << 20;  // a container takes about 25 KiB
constexpr int kMaxSqliteSteps = 100'000;              // SQLite VM instructions; a lookup takes 15
constexpr int kMaxSqliteStatementBytes = 16384;

using SqliteConnection = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
using SqliteStatement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

/// Applies the settings that SQLite recommends for untrusted databases. An unprivileged user may
/// have crafted this database.
void harden_connection(sqlite3* connection) {
  sqlite3_db_config(connection, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_drop_modules(connection, nullptr);
  sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, static_cast<int>(kMaxStateFileBytes));
  sqlite3_limit(connection, SQLITE_LIMIT_SQL_LENGTH, kMaxSqliteStatementBytes);
  sqlite3_limit(connection, SQLITE_LIMIT_FUNCTION_ARG, 0);  // no costly generated columns
  sqlite3_progress_handler(
      connection, kMaxSqliteSteps, [](void*) { return 1; }, nullptr);
  sqlite3_exec(connection, "PRAGMA cell_size_check = ON", nullptr, nullptr, nullptr);
}

/// Queries an in-memory copy of the file, so that SQLite takes no lock that could block Podman, and
/// opens no other file.
std::optional<std::string> read_sqlite_record(RuntimeSearch& search, const HostFile& file,
                                              const std::string& id) {
  auto bytes = search.value_of(file.read_all(kMaxSqliteBytes));
  return bytes ? parse_podman_sqlite(std::move(*bytes), id) : std::nullopt;
}

std::optional<std::string> read_bolt_record(const HostFile& file, const std::string& id) {
  auto bucket = read_bolt_file(file, {"ctr", id});
  return bucket ? std::optional((*bucket)["config"]) : std::nullopt;
}

}  // namespace

std::optional<std::string> parse_podman_sqlite(std::string database, std::string_view id) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(":memory:", &opened);
  const SqliteConnection connection(opened, sqlite3_close);
  const auto size = static_cast<sqlite3_int64>(database.size());
  database.append(32, '\0');  // SQLite may read a little past the end of a damaged page
  if (status != SQLITE_OK ||
      sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(database.data()), size,
                          size, SQLITE_DESERIALIZE_READONLY) != SQLITE_OK) {
    return std::nullopt;
  }
  harden_connection(opened);

  sqlite3_stmt* prepared = nullptr;
  sqlite3_prepare_v2(opened, "SELECT JSON FROM ContainerConfig WHERE ID = ?", -1, &prepared,
                     nullptr);
  const SqliteStatement statement(prepared, sqlite3_finalize);
  if (!statement) return std::nullopt;
  sqlite3_bind_text(prepared, 1, id.data(), static_cast<int>(id.size()), nullptr);
  const int step = sqlite3_step(prepared);
  if (step == SQLITE_DONE) return "";
  const void* json = step == SQLITE_ROW ? sqlite3_column_blob(prepared, 0) : nullptr;
  if (json == nullptr) return std::nullopt;
  return std::string(static_cast<const char*>(json),
                     static_cast<size_t>(sqlite3_column_bytes(prepared, 0)));
}

std::optional<std::string> read_podman_record(RuntimeSearch& search,
                                              const std::vector<HostPath>& roots,
                                              const std::string& id) {
  for (const HostPath& root : roots) {
    for (const std::string_view name : {"libpod/bolt_state.db", "db.sql", "libpod/db.sql"}) {
      const auto file = search.open(root / name);
      if (!file) continue;
      auto record = name.ends_with(".sql") ? read_sqlite_record(search, *file, id)
                                           : read_bolt_record(*file, id);
      if (!record) search.fail_unreadable(*file, root / name);
      if (!record || !record->empty()) return record;
    }
  }
  return "";
}

}  // namespace cgmeter

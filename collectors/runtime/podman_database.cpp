#include "collectors/runtime/podman_database.h"

#include <sqlite3.h>

#include <array>

namespace cgmeter {
namespace {

constexpr size_t kMaxSqliteBytes = size_t{64} << 20;  // a container takes about 25 KiB
constexpr int kMaxSqliteSteps = 100'000;              // SQLite VM instructions; a lookup takes 15
constexpr int kMaxSqliteStatementBytes = 16384;
constexpr size_t kSqlitePaddingBytes = 32;  // SQLite may read a little past a damaged last page

/// Indexed by PodmanDatabase::Record.
constexpr std::array kRecordQueries{"SELECT JSON FROM ContainerConfig WHERE ID = ?",
                                    "SELECT JSON FROM ContainerState WHERE ID = ?",
                                    "SELECT ExitCode FROM ContainerExitCode WHERE ID = ?",
                                    "SELECT JSON FROM VolumeConfig WHERE Name = ?"};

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

}  // namespace

void PodmanDatabase::Close::operator()(sqlite3* connection) const {
  sqlite3_close(connection);
}

bool PodmanDatabase::visit_below(RuntimeSearch& search, const HostPath& root,
                                 const std::function<bool(PodmanDatabase&)>& visit) {
  for (const char* name : {"libpod/bolt_state.db", "db.sql", "libpod/db.sql"}) {
    auto file = search.open(root / name);
    if (!file) continue;
    PodmanDatabase database(search, root / name, std::move(*file));
    if (visit(database)) return true;
  }
  return false;
}

PodmanDatabase::PodmanDatabase(RuntimeSearch& search, HostPath path, HostFile file)
    : search_(&search),
      path_(std::move(path)),
      file_(std::move(file)),
      is_bolt_(!path_.text.ends_with(".sql")) {
  if (is_bolt_) return;
  if (file_.version.size > kMaxSqliteBytes) {
    search.fail(system_error(EFBIG, file_.local_path));
    return;
  }
  // Asking for more bytes than the file has reserves room for the padding that load_sqlite()
  // appends, which avoids a reallocation and a second copy.
  std::string bytes = file_.read(0, file_.version.size + kSqlitePaddingBytes);
  if (file_.read_error == 0) load_sqlite(std::move(bytes));
}

// SQLite gets an in-memory copy of the file, so that it takes no lock and opens no other file.
void PodmanDatabase::load_sqlite(std::string bytes) {
  bytes_ = std::move(bytes);
  const auto size = static_cast<sqlite3_int64>(bytes_.size());
  bytes_.append(kSqlitePaddingBytes, '\0');
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(":memory:", &opened);
  connection_.reset(opened);
  if (status != SQLITE_OK ||
      sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(bytes_.data()), size,
                          size, SQLITE_DESERIALIZE_READONLY) != SQLITE_OK) {
    return connection_.reset();
  }
  harden_connection(opened);
}

std::optional<std::vector<std::string>> PodmanDatabase::select(const char* statement,
                                                               std::string_view key) {
  if (!connection_) return std::nullopt;
  sqlite3_stmt* prepared = nullptr;
  sqlite3_prepare_v2(connection_.get(), statement, -1, &prepared, nullptr);
  const SqliteStatement owner(prepared, sqlite3_finalize);
  if (!owner) return std::nullopt;
  if (!key.empty())
    sqlite3_bind_text(prepared, 1, key.data(), static_cast<int>(key.size()), nullptr);
  std::vector<std::string> rows;
  int step = SQLITE_ROW;
  while ((key.empty() || rows.empty()) && (step = sqlite3_step(prepared)) == SQLITE_ROW) {
    const void* value = sqlite3_column_blob(prepared, 0);
    if (value == nullptr) return std::nullopt;
    rows.emplace_back(static_cast<const char*>(value),
                      static_cast<size_t>(sqlite3_column_bytes(prepared, 0)));
  }
  if (step != SQLITE_ROW && step != SQLITE_DONE) return std::nullopt;
  return rows;
}

std::optional<std::string> PodmanDatabase::get_from_bolt(Record record,
                                                         const std::string& key) const {
  auto bucket = record == Record::exit_code
                    ? read_bolt_file(file_, {"exit-code"})
                    : read_bolt_file(file_, {record == Record::volume ? "vol" : "ctr", key});
  if (!bucket) return std::nullopt;
  if (record == Record::exit_code) return (*bucket)[key];
  return (*bucket)[record == Record::state ? "state" : "config"];
}

std::optional<std::string> PodmanDatabase::get(Record record, const std::string& key) {
  std::optional<std::string> value;
  if (is_bolt_) {
    value = get_from_bolt(record, key);
  } else if (auto rows = select(kRecordQueries.at(static_cast<size_t>(record)), key)) {
    value = rows->empty() ? std::string() : std::move(rows->front());
  }
  if (!value && search_ != nullptr) search_->fail_unreadable(file_, path_);
  return value;
}

std::vector<std::string> PodmanDatabase::container_ids() {
  std::vector<std::string> ids;
  if (!is_bolt_) return select("SELECT ID FROM ContainerState").value_or(ids);
  for (const auto& [id, name] : read_bolt_file(file_, {"all-ctrs"}).value_or(StringMap()))
    ids.push_back(id);
  return ids;
}

}  // namespace cgmeter

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/runtime/json_view.h"

namespace cgmeter {

/// Reads `length` bytes of a file at `offset`. Returns fewer at the end of the file or on an error.
using ReadBytes = std::function<std::string(uint64_t offset, size_t length)>;

/// The keys and values of the bucket at `path` in a bbolt database, without its sub-buckets. Empty
/// if there is no such bucket; nullopt if the file is damaged or changed during every attempt.
///
/// Takes no lock, because the database's owner holds an exclusive lock for as long as it runs.
/// Reading without the lock is safe: a writer doesn't reuse the latest transaction's pages until it
/// has committed another transaction, and the read is retried if that has happened.
std::optional<StringMap> read_bolt_bucket(const ReadBytes& read,
                                          const std::vector<std::string_view>& path);

}  // namespace cgmeter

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

/// Returns a file's bytes at an offset: fewer than `length` at its end or on an error.
using ReadBytes = std::function<std::string(uint64_t offset, size_t length)>;

/// The keys and values of the bucket at `path` in a bbolt database, without its sub-buckets. Empty
/// if there is no such bucket; nothing if the file is damaged or kept changing.
///
/// Takes no lock, because the database's owner holds an exclusive one for as long as it runs. That
/// is safe: a writer leaves the latest transaction's pages alone until it has committed another.
std::optional<StringMap> read_bolt_bucket(const ReadBytes& read,
                                          const std::vector<std::string_view>& path);

}  // namespace cgmeter

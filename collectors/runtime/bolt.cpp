#include "collectors/runtime/bolt.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cgmeter {
namespace {

// Version 2 of the file format. Numbers are in the host's byte order.
struct BoltPageHeader {
  uint64_t id;
  uint16_t flags;
  uint16_t count;     // the number of elements, which follow the header
  uint32_t overflow;  // the number of further pages that this page extends over
};
struct BoltBucketHeader {
  uint64_t root_page;  // 0 for an inline bucket, whose leaf page follows this header
  uint64_t sequence;
};
struct BoltMeta {  // follows the header of pages 0 and 1
  uint32_t magic;
  uint32_t version;
  uint32_t page_size;
  uint32_t flags;
  BoltBucketHeader root;
  uint64_t freelist_page;
  uint64_t page_count;
  uint64_t transaction;
  uint64_t checksum;  // FNV-1a of the members before it
};
struct BoltBranchElement {
  uint32_t key_offset;  // from this element
  uint32_t key_size;
  uint64_t page;
};
struct BoltLeafElement {
  uint32_t flags;
  uint32_t key_offset;  // from this element; the value follows the key
  uint32_t key_size;
  uint32_t value_size;
};

constexpr uint32_t kBoltMagic = 0xED0CDAED;
constexpr uint32_t kBoltVersion = 2;
constexpr uint16_t kBoltBranchPage = 1;
constexpr uint16_t kBoltLeafPage = 2;
constexpr uint32_t kBoltBucketElement = 1;
constexpr uint32_t kBoltMinPageSize = 512;
constexpr int kBoltAttempts = 4;
/// The most bytes that one attempt may read and copy. This limit ends the walk of a damaged file
/// whose pages form a cycle.
constexpr uint64_t kBoltByteBudget = uint64_t{16} << 20;

struct DamagedBoltFile {};

std::string_view bolt_slice(std::string_view bytes, uint64_t offset, uint64_t length) {
  if (offset > bytes.size() || length > bytes.size() - offset) throw DamagedBoltFile{};
  return bytes.substr(offset, length);
}

template <typename Struct>
Struct bolt_load(std::string_view bytes, uint64_t offset = 0) {
  Struct value{};
  std::memcpy(&value, bolt_slice(bytes, offset, sizeof value).data(), sizeof value);
  return value;
}

std::optional<BoltMeta> read_bolt_meta(const ReadBytes& read, uint64_t page_offset) {
  const std::string bytes = read(page_offset + sizeof(BoltPageHeader), sizeof(BoltMeta));
  if (bytes.size() != sizeof(BoltMeta)) return std::nullopt;
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes.substr(0, offsetof(BoltMeta, checksum))) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  }
  const auto meta = bolt_load<BoltMeta>(bytes);
  const bool valid = meta.magic == kBoltMagic && meta.version == kBoltVersion &&
                     meta.checksum == hash && meta.page_size >= kBoltMinPageSize;
  return valid ? std::optional(meta) : std::nullopt;
}

std::optional<BoltMeta> latest_bolt_meta(const ReadBytes& read) {
  const auto first = read_bolt_meta(read, 0);
  if (!first) return std::nullopt;
  const auto second = read_bolt_meta(read, first->page_size);
  return second && second->transaction > first->transaction ? second : first;
}

/// Reads the tree of one transaction. Throws DamagedBoltFile.
class BoltSnapshot {
 public:
  BoltSnapshot(const ReadBytes& read, const BoltMeta& meta) : read_(read), meta_(meta) {}

  StringMap bucket(const std::vector<std::string_view>& path) {
    std::string root = page(meta_.root.root_page);
    for (const std::string_view name : path) {
      const StringMap found = collect(std::move(root), name);
      if (found.empty()) return {};
      const std::string& value = found.begin()->second;
      const uint64_t root_page = bolt_load<BoltBucketHeader>(value).root_page;
      root = root_page == 0 ? value.substr(sizeof(BoltBucketHeader)) : page(root_page);
    }
    return collect(std::move(root), std::nullopt);
  }

 private:
  using SubBucket = std::optional<std::string_view>;

  /// Walks the B+tree below the page `root`. Returns only the element of the sub-bucket `wanted`
  /// or, if `wanted` is unset, every element that is not a bucket.
  StringMap collect(std::string root, SubBucket wanted) {
    StringMap found;
    std::vector<uint64_t> pending;
    for (std::string node = std::move(root);; pending.pop_back()) {
      const auto header = bolt_load<BoltPageHeader>(node);
      if (header.flags == kBoltLeafPage) {
        scan_leaf(node, header.count, wanted, found);
      } else if (header.flags == kBoltBranchPage) {
        const std::vector<uint64_t> below = children(node, header.count, wanted);
        pending.insert(pending.end(), below.begin(), below.end());
      } else {
        throw DamagedBoltFile{};
      }
      if (pending.empty()) return found;
      node = page(pending.back());
    }
  }

  void scan_leaf(std::string_view node, size_t count, SubBucket wanted, StringMap& found) {
    for (size_t index = 0; index < count; ++index) {
      const uint64_t at = sizeof(BoltPageHeader) + index * sizeof(BoltLeafElement);
      const auto element = bolt_load<BoltLeafElement>(node, at);
      const uint64_t key_at = at + element.key_offset;
      const std::string_view key = bolt_slice(node, key_at, element.key_size);
      const bool is_bucket = (element.flags & kBoltBucketElement) != 0;
      if (is_bucket != wanted.has_value() || (wanted && key != *wanted)) continue;
      spend(key.size() + element.value_size);
      found.emplace(key, bolt_slice(node, key_at + key.size(), element.value_size));
    }
  }

  /// The child pages to visit. A branch element's key is the first key in its child.
  static std::vector<uint64_t> children(std::string_view node, size_t count, SubBucket wanted) {
    std::vector<uint64_t> pages;
    for (size_t index = 0; index < count; ++index) {
      const uint64_t at = sizeof(BoltPageHeader) + index * sizeof(BoltBranchElement);
      const auto element = bolt_load<BoltBranchElement>(node, at);
      if (wanted) {
        if (bolt_slice(node, at + element.key_offset, element.key_size) > *wanted) break;
        pages.clear();
      }
      pages.push_back(element.page);
    }
    return pages;
  }

  std::string page(uint64_t id) {
    if (id >= meta_.page_count) throw DamagedBoltFile{};
    const uint64_t offset = id * meta_.page_size;
    const auto header = bolt_load<BoltPageHeader>(read_(offset, sizeof(BoltPageHeader)));
    const uint64_t length = (uint64_t{header.overflow} + 1) * meta_.page_size;
    spend(length);
    return read_(offset, length);
  }

  void spend(uint64_t bytes) {
    if (bytes > budget_) throw DamagedBoltFile{};
    budget_ -= bytes;
  }

  const ReadBytes& read_;
  BoltMeta meta_;
  uint64_t budget_ = kBoltByteBudget;
};

}  // namespace

std::optional<StringMap> read_bolt_bucket(const ReadBytes& read,
                                          const std::vector<std::string_view>& path) {
  for (int attempt = 0; attempt < kBoltAttempts; ++attempt) {
    const auto before = latest_bolt_meta(read);
    if (!before) continue;
    std::optional<StringMap> bucket;
    try {
      bucket = BoltSnapshot(read, *before).bucket(path);
    } catch (const DamagedBoltFile&) {
      bucket.reset();  // a writer may have reused the pages during the read; checked below
    }
    const auto after = latest_bolt_meta(read);
    if (after && after->transaction == before->transaction) return bucket;
  }
  return std::nullopt;
}

}  // namespace cgmeter

#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace cgmeter {

struct Label {
  std::string_view name;
  std::string_view value;

  bool operator==(const Label&) const = default;
};

/// Pairs of a name and a value, in the order in which they were added. Every value is valid UTF-8,
/// and none is empty.
class LabelSet {
 public:
  LabelSet() = default;
  LabelSet(std::initializer_list<Label> labels);

  /// Skips an empty value. Converts with to_valid_utf8(), which keeps distinct values distinct.
  void add(std::string_view name, std::string_view value);
  /// Like add(), but without the checks. `value` must be valid UTF-8 and not empty, as a value from
  /// another LabelSet is.
  void add_valid(std::string_view name, std::string_view value);
  void add(const LabelSet& more) { packed_ += more.packed_; }

  /// The value of the label `name`, or empty if the set has no such label.
  std::string_view find(std::string_view name) const;
  /// The views point into this set.
  std::vector<Label> pairs() const;
  bool empty() const { return packed_.empty(); }
  /// Two sets have the same key if and only if they are equal.
  const std::string& key() const { return packed_; }

  bool operator==(const LabelSet&) const = default;

 private:
  std::string packed_;  // each name and value ends with the byte 0xFF, which UTF-8 never has
};

/// The size of a valid UTF-8 value once it is escaped for a scrape. Used to enforce limits.
size_t escaped_size(std::string_view value);

/// `key` with every character outside [a-zA-Z0-9_] replaced by '_'.
std::string to_label_name(std::string_view key);

}  // namespace cgmeter

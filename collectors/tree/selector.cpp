#include "collectors/tree/selector.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace cgmeter {
namespace {

std::shared_ptr<const RE2> compile(const std::string& pattern) {
  return pattern.empty() ? nullptr : std::make_shared<const RE2>(pattern, RE2::Quiet);
}

}  // namespace

Selector::Selector(Selection selection)
    : selection_(std::move(selection)),
      include_(compile(selection_.include)),
      exclude_(compile(selection_.exclude)) {}

bool Selector::selects(const Identity& cgroup) const {
  const std::string label = to_valid_utf8(cgroup.id);  // RE2's "." doesn't match invalid UTF-8
  if (include_ && !RE2::FullMatch(label, *include_)) return false;
  if (exclude_ && RE2::FullMatch(label, *exclude_)) return false;
  if (cgroup.kind == SubjectKind::root) return selection_.root;
  if (cgroup.id.ends_with(".mount")) return false;  // systemd makes a cgroup for each mount unit
  if (cgroup.kind == SubjectKind::container) return true;
  if (selection_.prefixes.empty()) return !selection_.containers_only;
  return std::any_of(selection_.prefixes.begin(), selection_.prefixes.end(),
                     [&](const std::string& prefix) { return cgroup.id.starts_with(prefix); });
}

}  // namespace cgmeter

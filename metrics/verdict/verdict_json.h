#pragma once

#include <nlohmann/json.hpp>

#include "metrics/verdict/verdict.h"

namespace cgmeter {

using VerdictJson = nlohmann::ordered_json;

/// The one schema of a verdict, for `cgmeter why -j` and the page. docs/reference/verdicts.md has
/// the keys.
VerdictJson verdict_as_json(const Verdict& verdict);

}  // namespace cgmeter

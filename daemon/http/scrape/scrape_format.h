#pragma once

#include <string_view>

namespace cgmeter {

enum class ScrapeFormat { text, open_metrics, protobuf };

/// The format with the highest q-value in an Accept header, or the first listed on a tie. Falls
/// back to text if the header names no supported format, since every Prometheus chooses its parser
/// by the response's Content-Type.
ScrapeFormat negotiate_format(std::string_view accept);

std::string_view content_type_of(ScrapeFormat format);

}  // namespace cgmeter

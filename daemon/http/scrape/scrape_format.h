#pragma once

#include <string_view>

namespace cgmeter {

enum class ScrapeFormat { text, open_metrics, protobuf };

/// The format that an Accept header prefers: by its q-values, then by its order. It is text if the
/// header names none of them, since every Prometheus goes by the response's type.
ScrapeFormat negotiate_format(std::string_view accept);

std::string_view content_type_of(ScrapeFormat format);

}  // namespace cgmeter

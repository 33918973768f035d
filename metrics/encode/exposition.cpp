#include "metrics/encode/exposition.h"

#include <algorithm>
#include <set>

namespace cgmeter {

Exposition::Exposition(ReadingPtr reading, const EarlierScrapes& earlier)
    : reading_(std::move(reading)) {
  std::map<const Family*, std::set<std::pair<SubjectIndex, uint32_t>>> left_out;
  const auto samples_to_adjust = [&](const Family* family) -> std::vector<Sample>& {
    return adjusted_.try_emplace(family, reading_->samples(*family)).first->second;
  };
  for (const auto& [family, increase, since, until] : reading_->new_series()) {
    if (until) {
      const bool previous_was_first_sample = earlier.before_previous &&
                                             earlier.before_previous < since &&
                                             since <= earlier.previous && earlier.previous < until;
      if (!previous_was_first_sample) left_out[family].emplace(increase.subject, increase.labels);
    } else if (earlier.previous && earlier.previous < since) {
      const std::span<const Sample> of_subject = reading_->samples(*family, increase.subject);
      const auto offset =
          static_cast<size_t>(of_subject.data() - reading_->samples(*family).data());
      for (Sample& sample :
           std::span(samples_to_adjust(family)).subspan(offset, of_subject.size())) {
        if (sample.labels == increase.labels) sample.bits -= std::min(sample.bits, increase.bits);
      }
    }
  }
  for (const auto& entry : left_out) {
    std::erase_if(samples_to_adjust(entry.first), [&](const Sample& sample) {
      return entry.second.contains({sample.subject, sample.labels});
    });
  }
}

std::span<const Sample> Exposition::samples_of(const FamilySamples& family) const {
  const auto found = adjusted_.find(family.family);
  return found != adjusted_.end() ? found->second : family.samples;
}

}  // namespace cgmeter

#include "metrics/machine_metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

namespace cgmeter {

void add_machine_samples(const std::vector<MachineSample>& samples, Reading& reading) {
  for (const auto& [family, labels, value] : samples) {
    if (family->unit == Family::real) {
      reading.add_real(*family, reading.machine(), value, labels);
    } else if (value < 0x1p64) {  // or it came from a garbled file, and doesn't fit
      reading.add(*family, reading.machine(), static_cast<uint64_t>(value), labels);
    }
  }
}

MachineMetrics::MachineMetrics() : registry_(std::make_unique<prometheus::Registry>()) {}

MachineMetrics::~MachineMetrics() = default;

void MachineMetrics::increment(const Family& family, double value, const LabelSet& labels) {
  families_[family.name] = &family;
  prometheus::Labels by_name;
  for (const Label& label : labels.pairs()) by_name.emplace(label.name, label.value);
  const auto add_with = [&](auto builder) {
    builder.Name(std::string(family.name)).Register(*registry_).Add(by_name).Increment(value);
  };
  if (family.type == Family::counter) return add_with(prometheus::BuildCounter());
  add_with(prometheus::BuildGauge());
}

std::vector<MachineSample> MachineMetrics::collect() const {
  std::vector<MachineSample> samples;
  for (const prometheus::MetricFamily& collected : registry_->Collect()) {
    const Family* family = families_.at(collected.name);
    for (const prometheus::ClientMetric& metric : collected.metric) {
      LabelSet labels;
      for (const auto& [name, value] : metric.label) labels.add_valid(name, value);
      const bool is_counter = family->type == Family::counter;
      samples.push_back({family, labels, is_counter ? metric.counter.value : metric.gauge.value});
    }
  }
  return samples;
}

}  // namespace cgmeter

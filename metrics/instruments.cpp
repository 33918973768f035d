#include "metrics/instruments.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

namespace cgmeter {
namespace {

prometheus::Labels to_prometheus(const LabelSet& labels) {
  prometheus::Labels by_name;
  for (const Label& label : labels.pairs()) by_name.emplace(label.name, label.value);
  return by_name;
}

/// Registers the family. If the registry already has a family of that name, returns the existing
/// family.
template <typename Builder>
auto& registered(Builder builder, const Family& family, prometheus::Registry& registry) {
  return builder.Name(std::string(family.name)).Help(std::string(family.help)).Register(registry);
}

}  // namespace

Instruments::Instruments() : registry_(std::make_unique<prometheus::Registry>()) {}

Instruments::~Instruments() = default;

void Instruments::increment(const Family& family, uint64_t amount, const LabelSet& labels) {
  families_[family.name] = &family;
  registered(prometheus::BuildCounter(), family, *registry_)
      .Add(to_prometheus(labels))
      .Increment(static_cast<double>(amount));
}

void Instruments::set_gauge(const Family& family, double value, const LabelSet& labels) {
  families_[family.name] = &family;
  registered(prometheus::BuildGauge(), family, *registry_).Add(to_prometheus(labels)).Set(value);
}

void Instruments::set_only(const Family& family, double value, const LabelSet& labels) {
  registry_->Remove(registered(prometheus::BuildGauge(), family, *registry_));
  set_gauge(family, value, labels);
}

std::map<std::string, uint64_t> Instruments::counts(const Family& family) const {
  std::map<std::string, uint64_t> counts;
  for (const auto& collected :
       registered(prometheus::BuildCounter(), family, *registry_).Collect()) {
    for (const prometheus::ClientMetric& series : collected.metric)
      counts[series.label.front().value] = static_cast<uint64_t>(series.counter.value);
  }
  return counts;
}

void Instruments::add_to(Reading& reading) const {
  for (const prometheus::MetricFamily& collected : registry_->Collect()) {
    for (const prometheus::ClientMetric& series : collected.metric) {
      const Family& family = *families_.at(collected.name);
      LabelSet labels;
      for (const auto& [name, value] : series.label) labels.add_valid(name, value);
      const double value =
          family.type == Family::counter ? series.counter.value : series.gauge.value;
      if (family.unit == Family::real) {
        reading.add_real(family, reading.machine(), value, labels);
      } else {
        reading.add(family, reading.machine(), static_cast<uint64_t>(value), labels);
      }
    }
  }
}

}  // namespace cgmeter

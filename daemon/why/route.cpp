#include "daemon/why/route.h"

#include "config/values.h"
#include "daemon/http/bodies.h"
#include "daemon/workload_names.h"

namespace cgmeter {
namespace {

constexpr size_t kMaxWatches = 8;
/// Limits the total size of the first readings that all watches hold. A single watch is allowed
/// even if its reading is larger.
constexpr size_t kMaxWatchBytes = size_t{4} << 20;
constexpr size_t kMaxNames = 16;
constexpr size_t kLongestName = 512;
constexpr unsigned kUnprocessable = 422;

Response too_many_watches() {
  Response response = refusal(429, "too many clients are watching; try again in a moment");
  response.headers["Retry-After"] = "5";
  return response;
}

void read_parameters(const Request& request, WhyQuestion& question,
                     std::chrono::nanoseconds& duration) {
  for (const auto& parameter : request.query) {
    const std::string& value = parameter.second;
    located(parameter.first, [&] {
      if (parameter.first == "name") question.names.push_back(value);
      if (parameter.first == "top") question.top = parse_count(value, 1, 1'000'000);
      if (parameter.first == "duration") duration = parse_duration(value, "s");
      if (value.empty() || value.size() > kLongestName)
        throw BadInput(fmt::format("the value must have 1 to {} bytes", kLongestName));
    });
  }
  if (question.names.size() > kMaxNames)
    throw BadInput(fmt::format("a daemon takes at most {} names", kMaxNames));
  if (duration < std::chrono::milliseconds(100) || duration > WhyRoute::kLongestWatch)
    throw BadInput(
        fmt::format("a daemon watches for 100ms to {}s", WhyRoute::kLongestWatch.count()));
}

}  // namespace

WhyRoute::WhyRoute(EventLoop& http_loop, SharedReadings& readings, const Settings& settings)
    : loop_(http_loop),
      readings_(readings),
      defaults_{.cgroupfs = settings.paths.cgroupfs, .max_culprits = settings.sched.neighbors} {}

void WhyRoute::handle(const ExchangePtr& exchange) {
  WhyQuestion question = defaults_;
  std::chrono::nanoseconds duration = std::chrono::seconds(5);
  try {
    read_parameters(exchange->request(), question, duration);
  } catch (const BadInput& bad) {
    return exchange->respond(refusal(kUnprocessable, bad.what()));
  }
  if (exchange->request().method == "HEAD")
    return exchange->respond({200, "", {{"Content-Type", "application/json"}}});
  drop_ended_watches();
  if (watches_.size() >= kMaxWatches) return exchange->respond(too_many_watches());
  const auto watch = watches_.emplace(watches_.end());
  watch->question = std::move(question);
  watch->duration = duration;
  watch->exchange = exchange;
  readings_.ask([this, watch](const ReadingPtr& reading) { begin(watch, reading); },
                {Reading::Purpose::analysis});
}

void WhyRoute::drop_ended_watches() {
  std::erase_if(watches_, [](const Watch& watch) {
    if (!watch.exchange) return watch.held.expired();
    if (!watch.earlier || !watch.exchange->is_abandoned()) return false;
    watch.exchange->respond(refusal(kUnprocessable, "the client has closed its connection"));
    return true;
  });
}

void WhyRoute::begin(Watches::iterator watch, const ReadingPtr& reading) {
  if (!reading) return refuse(watch, failure_response());
  try {
    expect_workloads(watch->question.names, *reading, defaults_.cgroupfs);
  } catch (const BadInput& bad) {
    return refuse(watch, refusal(kUnprocessable, bad.what()));
  }
  const auto earlier = std::make_shared<Reading>(reading->copy_with(verdict_families()));
  size_t held = 0;
  for (const Watch& other : watches_) {
    if (const ReadingPtr kept = other.held.lock()) held += kept->bytes();
  }
  if (held > 0 && held + earlier->bytes() > kMaxWatchBytes)
    return refuse(watch, too_many_watches());
  watch->held = watch->earlier = earlier;
  watch->end.emplace(loop_, [this, watch] { finish(watch); });
  watch->end->arm(watch->duration);
}

void WhyRoute::finish(Watches::iterator watch) {
  auto respond = [exchange = watch->exchange, question = watch->question,
                  earlier = std::move(watch->earlier)](const ReadingPtr& later) {
    WhyResult findings = find_on_host(question, Interval(earlier, *later));
    findings.blind_spots.push_back(
        {0,
         "A daemon doesn't look at locks, upstreams, listen queues, descriptors or single threads",
         "for those, run cgmeter why as root on its host"});
    exchange->respond(
        streamed(exchange->request(), "application/json",
                 whole_body(make_report(question, std::move(findings)).dump() + '\n')));
  };
  readings_.answer(std::exchange(watch->exchange, nullptr), Lane::api, std::move(respond),
                   {Reading::Purpose::analysis});
}

void WhyRoute::refuse(Watches::iterator watch, Response response) {
  watch->exchange->respond(std::move(response));
  watches_.erase(watch);
}

}  // namespace cgmeter

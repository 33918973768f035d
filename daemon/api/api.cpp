#include "daemon/api/api.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/version.h"
#include "daemon/api/cgroup_json.h"
#include "daemon/api/machine_json.h"
#include "daemon/http/bodies.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

void respond_with_json(const ExchangePtr& exchange, BodySource body) {
  exchange->respond(streamed(exchange->request(), "application/json", std::move(body)));
}

/// Runs `work`, and answers with the refusal if it throws one.
template <typename Work>
void or_refuse(const ExchangePtr& exchange, Work&& work) {
  try {
    work();
  } catch (const ApiRefusal& refused) {
    exchange->respond(refusal(refused.status, refused.what()));
  } catch (const BadInput& bad) {
    exchange->respond(refusal(400, bad.what()));
  }
}

/// cAdvisor has two events for each kill.
std::vector<std::string_view> event_types(CgroupEvent::Type type) {
  if (type == CgroupEvent::oom_kill) return {"oom", "oomKill"};
  return {type == CgroupEvent::creation ? "containerCreation" : "containerDeletion"};
}

Json events_json(const ApiQuery& query, const std::vector<CgroupEvent>& events) {
  Json::array_t list;
  for (const CgroupEvent& event : events) {
    const std::string name = to_valid_utf8(event.id);
    const bool is_wanted = name == query.name || (query.recursive && lies_below(name, query.name));
    if (!is_wanted || !query.covers(event.time)) continue;
    for (const std::string_view type : event_types(event.type)) {
      if (!query.event_types.contains(type)) continue;
      list.push_back({{"container_name", name},
                      {"timestamp", api_time(event.time)},
                      {"event_type", type},
                      {"event_data", Json::object()}});
    }
  }
  list.erase(list.begin(),
             list.end() - static_cast<std::ptrdiff_t>(std::min(list.size(), query.count)));
  return list;
}

}  // namespace

Api::Api(Monitor& monitor, EventLoop& http_loop, SharedReadings& readings,
         const FamilyFilter& filter, const Settings& settings)
    : prefix_size_(settings.web.route_prefix.size() + std::string_view("/api").size()),
      shows_kills_(filter.admits(kOomKills) && settings.exports("oom")),
      recent_(http_loop, readings, settings.analysis_only),
      events_(monitor, http_loop, [](Monitor& asked, std::monostate) {
        return std::make_shared<const std::vector<CgroupEvent>>(asked.events());
      }) {}

void Api::handle(const ExchangePtr& exchange) {
  or_refuse(exchange, [&] {
    const Request& request = exchange->request();
    PendingRequest asked{
        exchange, parse_api_query(std::string_view(request.path).substr(prefix_size_), request)};
    if (!shows_kills_) {
      for (const std::string_view type : event_types(CgroupEvent::oom_kill))
        asked.query.event_types.erase(type);
    }
    if (request.method == "HEAD") return respond_with_json(exchange, whole_body(""));
    if (asked.query.resource == ApiQuery::events) return answer_events(asked);
    answer_when_ready(std::move(asked));
  });
}

bool Api::can_answer(const PendingRequest& asked) const {
  const ApiQuery& query = asked.query;
  const ApiReadings& readings = recent_.readings();
  if (query.resource == ApiQuery::version) return true;
  if (readings.empty()) return false;
  const ApiReading& latest = *readings.back();
  const auto max_age = std::min<Clock::duration>(
      query.max_age.value_or(RecentReadings::kShortestStep), RecentReadings::kShortestStep);
  if (asked.waits == 0 && latest.reading->monotonic_time() + max_age < asked.time) return false;
  if (!query.wants_samples() && query.resource != ApiQuery::spec) return true;

  std::vector<std::string_view> names;
  try {
    names = select_cgroups(query, latest);
  } catch (const ApiRefusal&) {
    // The container may be newer than the latest reading, so wait for one more.
    return asked.waits > 0;
  }
  // Clients compute rates from the samples within one response, so wait for two samples. Only a
  // cgroup that is newer than the request may have a single sample.
  if (!query.wants_samples() || query.count < 2 || asked.waits >= 2) return true;
  return readings.size() >= 2 && std::ranges::all_of(names, [&](std::string_view name) {
           const ApiSubject* earlier = readings[readings.size() - 2]->find(name);
           return earlier != nullptr &&
                  earlier->identity().instance == latest.find(name)->identity().instance;
         });
}

void Api::answer_when_ready(PendingRequest asked) {
  const ExchangePtr exchange = asked.exchange;
  if (!can_answer(asked)) {
    ++asked.waits;
    return recent_.await_next([this, asked](bool has_come) {
      if (!has_come) return asked.exchange->respond(failure_response());
      answer_when_ready(asked);
    });
  }
  // Take a response slot only now, so that waiting for a reading doesn't block a scrape.
  exchange->when_slot_free(Lane::api, [this, exchange, query = std::move(asked.query)] {
    or_refuse(exchange, [&] { respond_with_json(exchange, body_for(query)); });
  });
}

BodySource Api::body_for(const ApiQuery& query) const {
  if (query.resource == ApiQuery::version)
    return whole_body(Json("cgmeter-" + std::string(version())).dump());
  if (recent_.readings().empty()) throw ApiRefusal(503, "the request has waited too long");
  const ApiReading& latest = *recent_.readings().back();
  if (query.resource == ApiQuery::machine) return whole_body(machine_json(latest).dump());
  if (query.resource == ApiQuery::attributes) return whole_body(attributes_json(latest).dump());
  if (query.resource == ApiQuery::storage)
    return whole_body(storage_json(latest, query.storage_label).dump());
  return cgroups_body(query, recent_.readings());
}

void Api::answer_events(const PendingRequest& asked) {
  events_.answer(asked.exchange, Lane::api, [asked](const auto& events) {
    respond_with_json(asked.exchange, whole_body(events_json(asked.query, *events).dump()));
  });
}

}  // namespace cgmeter

#pragma once

#include <list>

#include "daemon/http/monitor_query.h"
#include "daemon/why/report.h"

namespace cgmeter {

inline constexpr const char* kWhyPath = "/why.json";

/// Answers `cgmeter why --url`. Each request has two readings of its own, and the response comes
/// after the second. Use it on the HTTP thread only.
class WhyRoute {
 public:
  static constexpr std::chrono::seconds kLongestWatch{60};

  WhyRoute(EventLoop& http_loop, SharedReadings& readings, const Settings& settings);

  void handle(const ExchangePtr& exchange);

 private:
  struct Watch {
    WhyQuestion question;
    std::chrono::nanoseconds duration;
    ExchangePtr exchange;               ///< null once the time is up
    ReadingPtr earlier;                 ///< until the time is up; then the response has it
    std::weak_ptr<const Reading> held;  ///< that reading, for as long as it takes memory
    std::optional<Timer> end;
  };
  using Watches = std::list<Watch>;

  void drop_ended_watches();
  void begin(Watches::iterator watch, const ReadingPtr& reading);
  void finish(Watches::iterator watch);
  void refuse(Watches::iterator watch, Response response);

  EventLoop& loop_;
  SharedReadings& readings_;
  WhyQuestion usual_;
  Watches watches_;
};

}  // namespace cgmeter

#pragma once

#include <list>

#include "daemon/http/monitor_query.h"
#include "daemon/why/report.h"

namespace cgmeter {

inline constexpr const char* kWhyPath = "/why.json";

/// Answers `cgmeter why --url`. Each request starts a watch, which takes one reading at once and
/// another after the requested duration, and then responds. Use this class only on the HTTP thread.
class WhyRoute {
 public:
  static constexpr std::chrono::seconds kLongestWatch{60};

  WhyRoute(EventLoop& http_loop, SharedReadings& readings, const Settings& settings);

  void handle(const ExchangePtr& exchange);

 private:
  struct Watch {
    WhyQuestion question;
    std::chrono::nanoseconds duration;
    ExchangePtr exchange;  ///< null once the time is up
    /// The first reading. When the time is up, ownership moves to the callback that responds.
    ReadingPtr earlier;
    /// Also the first reading, so that its size counts against the limit until it is freed.
    std::weak_ptr<const Reading> held;
    std::optional<Timer> end;
  };
  using Watches = std::list<Watch>;

  void drop_ended_watches();
  void begin(Watches::iterator watch, const ReadingPtr& reading);
  void finish(Watches::iterator watch);
  void refuse(Watches::iterator watch, Response response);

  EventLoop& loop_;
  SharedReadings& readings_;
  WhyQuestion defaults_;
  Watches watches_;
};

}  // namespace cgmeter

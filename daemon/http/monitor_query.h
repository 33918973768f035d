#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "base/event_loop.h"
#include "base/log.h"
#include "daemon/http/exchange.h"
#include "daemon/monitor.h"

namespace cgmeter {

/// Runs a query on the monitor's thread for callers on the HTTP thread, which owns this object.
/// Callers that ask with the same argument while the query is running share its answer. A finished
/// answer is never reused.
template <typename Answer, typename Argument = std::monostate>
class MonitorQuery {
 public:
  using Question = std::function<std::shared_ptr<const Answer>(Monitor&, const Argument&)>;
  /// The answer is null if the question threw.
  using Receiver = std::function<void(const std::shared_ptr<const Answer>&)>;

  MonitorQuery(Monitor& monitor, EventLoop& http_loop, Question question)
      : monitor_(monitor), http_loop_(http_loop), question_(std::move(question)) {}

  void ask(Receiver receiver, const Argument& argument = {}) {
    std::vector<Receiver>& receivers = receivers_[argument];
    receivers.push_back(std::move(receiver));
    if (receivers.size() > 1) return;
    monitor_.post([this, argument] {
      http_loop_.post([this, argument, found = find_answer(argument)] {
        const auto asked = receivers_.extract(argument);
        for (const Receiver& waiting : asked.mapped()) waiting(found);
      });
    });
  }

  /// Waits for a response slot, asks, and calls `respond` with the answer, which is never null. If
  /// the question throws, responds with status 500 instead.
  void answer(const ExchangePtr& exchange, Lane lane, Receiver respond,
              const Argument& argument = {}) {
    exchange->when_slot_free(lane, [this, exchange, respond = std::move(respond), argument] {
      ask(
          [exchange, respond](const std::shared_ptr<const Answer>& found) {
            found ? respond(found) : exchange->respond(failure_response());
          },
          argument);
    });
  }

 private:
  std::shared_ptr<const Answer> find_answer(const Argument& argument) {
    try {
      return question_(monitor_, argument);
    } catch (const std::exception& error) {
      log::error("can't answer a request: {}", error.what());
      return nullptr;
    }
  }

  Monitor& monitor_;
  EventLoop& http_loop_;
  Question question_;
  std::map<Argument, std::vector<Receiver>> receivers_;
};

using SharedReadings = MonitorQuery<Reading, ReadingRequest>;

}  // namespace cgmeter

#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/event_loop.h"
#include "base/log.h"
#include "daemon/monitor.h"

namespace cgmeter {

/// Runs a query on the monitor's thread for callers on the HTTP thread, which owns this object.
/// Callers that ask while the query is running share its answer. A finished answer is never reused.
template <typename Answer>
class MonitorQuery {
 public:
  using Question = std::function<std::shared_ptr<const Answer>(Monitor&)>;
  /// The answer is null if the question threw.
  using Receiver = std::function<void(const std::shared_ptr<const Answer>&)>;

  MonitorQuery(Monitor& monitor, EventLoop& http_loop, Question question)
      : monitor_(monitor), http_loop_(http_loop), question_(std::move(question)) {}

  void ask(Receiver receiver) {
    receivers_.push_back(std::move(receiver));
    if (receivers_.size() > 1) return;
    monitor_.post([this] {
      http_loop_.post([this, answer = find_answer()] {
        for (const Receiver& waiting : std::exchange(receivers_, {})) waiting(answer);
      });
    });
  }

 private:
  std::shared_ptr<const Answer> find_answer() {
    try {
      return question_(monitor_);
    } catch (const std::exception& error) {
      log::error("can't answer a request: {}", error.what());
      return nullptr;
    }
  }

  Monitor& monitor_;
  EventLoop& http_loop_;
  Question question_;
  std::vector<Receiver> receivers_;
};

using SharedReadings = MonitorQuery<Reading>;

}  // namespace cgmeter

#pragma once

#include <cstdint>

#include "base/event_loop.h"

namespace cgmeter {

/// A client's progress in receiving data, from its connection's TCP_INFO.
struct Delivery {
  uint64_t bytes_acked = 0;
  Clock::duration window_full{};  ///< total time that its full receive window blocked sending
  bool has_backlog = false;       ///< some data is unsent or unacknowledged
  /// The time since the client last sent data, or since it connected if it has sent none. This can
  /// include time in the listen queue, before accept().
  Clock::duration silence{};

  static Delivery on(int socket);
};

/// Whether the client has sent data that the server has yet to read.
bool has_unread_data(int socket);

/// How long the client has stalled a response, minus a credit for the bytes that it has
/// acknowledged. `start` is the state when the response began. Time in which the server had nothing
/// to send doesn't count.
Clock::duration stall_time(const Delivery& start, const Delivery& now,
                           Clock::duration since_last_write);

}  // namespace cgmeter

#include "collectors/kernel/io_parse.h"
#include "collectors/kernel/thread_parse.h"
#include "tests/support/catch.h"

namespace cgmeter {

TEST_CASE("a thread's name may look like the fields that follow it") {
  const ThreadStat stat =
      parse_thread_stat("7 (a) R 1\n(b) D 1 7 7 0 -1 4194560 90 0 0 0 12 30 5 5 39 19 1 0\n")
          .value();
  CHECK(stat.name == "a) R 1\n(b");
  CHECK(stat.state == 'D');
  CHECK(stat.cpu_ticks == 42);
  CHECK(stat.nice == 19);
  CHECK_FALSE(stat.processor);
  CHECK(parse_thread_stat("9 (cat) R 5 9 5 0 -1 4194304 82 0 0 0 0 0 0 0 20 0 1 0 863 3133440 393 "
                          "18446744073709551615 1 2 3 0 0 0 0 0 0 0 0 0 17 6 0 0 0 0 0\n")
            .value()
            .processor == 6U);
  CHECK(parse_thread_stat("7 (a) S 1 7 7 0 -1 0 0 0 0 0 1 1 0 0 0 -20 1").value().nice == 0);
  for (const char* text : {"", "7 (a) S 1 7", "7 )a( S", "7 (a"})
    CHECK_FALSE(parse_thread_stat(text));
}

TEST_CASE("a thread is in a system call, or in none") {
  const SystemCall call =
      parse_system_call("72 0x3 0x26 0x7ffd 0x0 0x0 0x0 0x7ffc 0x7f12\n").value();
  CHECK(call.number == 72U);
  CHECK(call.first_argument == 3);
  CHECK(call.second_argument == 38);
  for (const char* text : {"running\n", "-1 0x7ffc 0x7f12\n"})
    CHECK_FALSE(parse_system_call(text).value().number);
  CHECK_FALSE(parse_system_call("72 0x3"));
}

TEST_CASE("a lock's waiters follow its holder, also those that wait behind another waiter") {
  const auto waits = parse_lock_waits(
                         "1: POSIX  ADVISORY  WRITE 50 08:01:1 0 EOF\n"
                         "2: FLOCK  ADVISORY  WRITE 812 08:01:4567 0 EOF\n"
                         "2: -> FLOCK  ADVISORY  WRITE 900 08:01:4567 0 EOF\n"
                         "2:  -> FLOCK  ADVISORY  WRITE 901 08:01:4567 0 EOF\n"
                         "3: OFDLCK ADVISORY  WRITE -1 08:01:99 0 9\n"
                         "3: -> POSIX  ADVISORY  READ 902 08:01:99 0 9\n")
                         .value();
  std::vector<std::pair<int, int>> pairs;
  pairs.reserve(waits.size());
  for (const auto& [waiter, holder] : waits) pairs.emplace_back(waiter, holder);
  CHECK(pairs == std::vector<std::pair<int, int>>{{900, 812}, {901, 812}, {902, 0}});
  CHECK_FALSE(parse_lock_waits("locks\n"));
}

TEST_CASE("I/O limits are read from both versions' files, without those that are max") {
  std::vector<IoLimit> limits;
  REQUIRE(parse_io_limits("8:0 rbps=max wbps=max riops=100 wiops=max\n", "", limits));
  REQUIRE(limits.size() == 1);
  CHECK(limits[0].key == "riops");
  CHECK(limits[0].value == 100);
  REQUIRE(parse_io_limits("8:0 5\n8:16 7\n", "wbps", limits));
  REQUIRE(limits.size() == 2);
  CHECK(limits[1].key == "wbps");
  CHECK(limits[1].value == 7);
  CHECK_FALSE(parse_io_limits("sda riops=100\n", "", limits));
}

}  // namespace cgmeter

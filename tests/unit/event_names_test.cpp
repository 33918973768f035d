#include "collectors/perf/names/resolve.h"
#include "config/cadvisor_perf_file.h"
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter {
namespace {

struct NamingHost {
  NamingHost() {
    machine.add_pmu("cpu", 4);
    machine.root.write("sys/bus/event_source/devices/cpu/events/topdown-slots",
                       "event=0xa4,umask=0x1\n");
    machine.root.write("sys/bus/event_source/devices/cpu/events/topdown-slots.scale", "2\n");
  }

  Encoding encode(const std::string& text) const {
    const auto encodings =
        resolve_event(parse_event(text), Topology::read(machine.root / "sys").or_throw());
    REQUIRE(encodings.size() == 1);
    return encodings.front();
  }

  test::FakeMachine machine;
};

}  // namespace

TEST_CASE("an event list has the syntax of perf -e") {
  std::vector<std::string> titles;
  for (const EventSet& set : parse_event_list(
           "cycles:u, r00c0,{cycles,cpu/event=0xc0,umask=1,name=x/},cpu/event=1/k,{a,b:k}:u,")) {
    titles.push_back(set.title());
  }
  CHECK(titles == std::vector<std::string>{"cycles:u", "r00c0", "{cycles,x}", "cpu/event=1/k",
                                           "{a:u,b:k:u}"});
  for (const char* bad : {"{a,{b}}", "a}", "{}", "cpu/event=1", "cpu//", "/a/", "cpu/event=x/",
                          "cpu/a/z", "{a}:x", ":u", "cpu/a,name=/"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_event_list(bad), BadInput);
  }
}

TEST_CASE("every kind of name gets the kernel's numbers") {
  const auto [name, type, config] = GENERATE(table<std::string, uint32_t, uint64_t>({
      {"page-faults", PERF_TYPE_SOFTWARE, 2},
      {"CS", PERF_TYPE_SOFTWARE, 3},
      {"Instructions", PERF_TYPE_HARDWARE, 1},
      {"PERF_COUNT_SW_CONTEXT_SWITCHES", PERF_TYPE_SOFTWARE, 3},  // through libpfm
      {"LLC-load-misses", PERF_TYPE_HW_CACHE, 0x10002},
      {"dTLB-stores", PERF_TYPE_HW_CACHE, 0x103},
      {"r00c0", PERF_TYPE_RAW, 0xc0},
      {"topdown-slots", 4, 0x1a4},
      {"cpu/TOPDOWN-SLOTS,umask=2/", 4, 0x2a4},
      {"cpu/event=0x1c7,umask=0x20,inv,cmask=1/", 4, 0x1'0180'20c7},  // AMD's split field
      {"cpu/config=0x1234/", 4, 0x1234},
  }));
  CAPTURE(name);
  const Encoding encoding = NamingHost().encode(name);
  CHECK(encoding.type == type);
  CHECK(encoding.config[0] == config);
  const perf_event_attr attr = encoding.attributes();
  CHECK((attr.exclude_user | attr.exclude_kernel | attr.exclude_hv | attr.exclude_guest) == 0);
}

TEST_CASE("libpfm's modifiers add up") {
  const NamingHost host;
  for (const char* name : {"page-faults:u:k", "PERF_COUNT_SW_PAGE_FAULTS:k:u"}) {
    CHECK_FALSE(host.encode(name).exclude_user);
    CHECK_FALSE(host.encode(name).exclude_kernel);
  }
  CHECK(host.encode("PERF_COUNT_HW_CPU_CYCLES:mg").exclude_host);
  CHECK_FALSE(host.encode("PERF_COUNT_HW_CPU_CYCLES:mg").exclude_guest);
}

TEST_CASE(":u and :k are kept") {
  const NamingHost host;
  for (const char* name : {"cycles:u", "cpu/event=1/u", "PERF_COUNT_SW_PAGE_FAULTS:u"}) {
    CHECK(host.encode(name).exclude_kernel);
    CHECK_FALSE(host.encode(name).exclude_user);
  }
  CHECK(host.encode("r11:k").exclude_user);
  CHECK_FALSE(host.encode("r11:k").exclude_kernel);
  CHECK(host.encode("cpu/event=1,offcore_rsp=0xffffffffffffffff/").config[1] == UINT64_MAX);
}

TEST_CASE("a wrong event is refused with the nearest name") {
  const NamingHost host;
  CHECK_THROWS_WITH(host.encode("cylces"),
                    test::has_text("event 'cylces'") && test::has_text("'cycles'?"));
  CHECK_THROWS_WITH(host.encode("cpu/umsk=1/"), test::has_text("did you mean 'umask'?"));
  CHECK_THROWS_WITH(host.encode("cpi/event=1/"), test::has_text("did you mean 'cpu'?"));
  CHECK_THROWS_WITH(host.encode("cpu/umask=0x100/"), test::has_text("does not fit its 8 bits"));
}

TEST_CASE("cAdvisor's perf file is read as it stands") {
  const std::vector<EventSet> sets = parse_cadvisor_perf_file(R"({
    "core": {"events": ["cache-misses", ["cycles:u", "retired"]], "comment": 1,
             "custom_events": [{"name": "retired", "type": 4, "config": ["0xc0", "017", "0b11"]},
                               {"name": "unlisted", "config": ["1"]}]},
    "uncore": {"events": ["uncore_imc/UNC_M_CAS_COUNT:RD"], "custom_events": null}})");
  REQUIRE(sets.size() == 3);
  CHECK(sets[1].title() == "{cycles:u,retired}");
  CHECK(sets[1].events[0].modes == "u");
  CHECK(sets[1].events[1].numbers->config == std::array<uint64_t, 3>{0xc0, 15, 3});
  CHECK(sets[2].events[0].name == "UNC_M_CAS_COUNT:RD");
  CHECK(sets[2].events[0].pmu == "uncore_imc");
}

TEST_CASE("a bad perf file is refused with its place and cause") {
  const auto custom = [](const std::string& config) {
    return R"({"core": {"events": ["a"], "custom_events": [{"name": "a", "config": )" + config +
           "}]}}";
  };
  CHECK_THROWS_WITH(parse_cadvisor_perf_file(custom("[]")),
                    test::has_text("custom event 1: config: must have 1 to 3"));
  CHECK_THROWS_WITH(parse_cadvisor_perf_file(custom(R"(["1","2","3","4"])")),
                    test::has_text("not 4"));
  CHECK_THROWS_WITH(parse_cadvisor_perf_file(custom("[192]")),
                    test::has_text("a number in a string"));
  CHECK_THROWS_WITH(parse_cadvisor_perf_file(R"({"core": {"events": [[], "cs"]}})"),
                    test::has_text("a group is empty"));
  CHECK_THROWS_WITH(parse_cadvisor_perf_file("{}"), test::has_text("no events"));
}

}  // namespace cgmeter

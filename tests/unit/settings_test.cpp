#include "base/result.h"
#include "config/command_line.h"
#include "config/values.h"
#include "tests/support/catch.h"
#include "tests/support/temp_dir.h"

namespace cgmeter {
namespace {

using namespace std::chrono_literals;

Settings settings_from(const std::vector<std::string>& arguments) {
  CommandLine command_line("cgmeter", "");
  command_line.add_settings();
  command_line.accept_cadvisor_flags();
  return load_settings(command_line.parse(arguments).value());
}

}  // namespace

TEST_CASE("the defaults are those of the manual") {
  const Settings settings = settings_from({});
  CHECK(settings.web.listen_address == "127.0.0.1:8080");
  CHECK(settings.web.telemetry_path == "/metrics");
  CHECK(settings.cgroups.linger == 2min);
  CHECK(settings.perf.max_descriptors == 65536);
  CHECK(settings.perf.backend == BackendChoice::automatic);
  CHECK(settings.perf.aggregate == Aggregation::total);
  CHECK(settings.collects("memory"));
  CHECK_FALSE(settings.collects("percpu"));
}

TEST_CASE("flags win over the file, and the last flag wins") {
  const test::TempDir files;
  const std::string path = files.write("c.json", R"({"cgroup": {"linger": "1m30s", "exclude": "/a"},
      "perf.events": ["cs", "{a,b}"], "collector": {"tcp": true, "cpu": false}})");
  const Settings settings = settings_from(
      {"--cgroup.exclude", "/b", "--config.file", path, "--cgroup.exclude=", "--collector.cpu",
       "--collector.udp", "--no-collector.udp", "--perf.groups=ipc", "--perf.groups=tlb"});
  CHECK(settings.cgroups.linger == 90s);
  CHECK(settings.selection.exclude.empty());
  CHECK(settings.perf.events == "cs,{a,b}");
  CHECK(settings.perf.groups == std::vector<std::string>{"ipc", "tlb"});
  CHECK(settings.collects("tcp"));
  CHECK(settings.collects("cpu"));
  CHECK_FALSE(settings.collects("udp"));
}

TEST_CASE("the example config file loads") {
  CHECK(settings_from({"--config.file=" CGMETER_SOURCE_DIR "/config/cgmeter.example.json"})
            .collects("process"));
}

TEST_CASE("the paths follow the root") {
  const test::TempDir root({{"proc/stat", ""}, {"sys/fs/cgroup/cgroup.controllers", ""}});
  CHECK(settings_from({"--path.rootfs", root.path() + "/"}).paths ==
        Paths{root.path(), root / "proc", root / "sys", root / "sys/fs/cgroup"});
}

TEST_CASE("a bad flag is refused with its place and cause") {
  const auto [flag, message] = GENERATE(table<std::string, std::string>({
      {"--perf.evnts=x", "unknown flag '--perf.evnts'; did you mean '--perf.events'?"},
      {"--no-collector.cpux", "did you mean '--no-collector.cpu'?"},
      {"--cgroup.linger=2", "--cgroup.linger: '2' is not a duration"},
      {"--cgroup.include=(", "--cgroup.include: bad regular expression"},
      {"--perf.aggregate=sockt", "did you mean 'socket'?"},
      {"--perf.max-descriptors=-1", "--perf.max-descriptors: '-1' is not a whole number"},
      {"--perf.events={a,b", "--perf.events: '{a,b' lacks its closing '}'"},
      {"--web.listen-address=8080", "--web.listen-address: '8080' is not an address"},
      {"--web.telemetry-path=metrics", "must start with /"},
      {"--path.sysfs=/no/such", "--path.sysfs: /no/such: No such file"},
      {"--config.file=/no/such", "/no/such: No such file"},
      {"--log.level", "--log.level"},
      {"--web.telemetry-path=/metrics?x=1", "must be a path alone"},
      {"--perf.events=,", "no event between the commas"},
      {"--no-cgroup.root=false", "--no-cgroup.root takes no value"},
      {"--metrics.drop-labels=id", "'id' can't be dropped"},
      {"--metrics.drop-labels=image,device", "'device' can't be dropped"},
      {"--metrics.drop-labels=*", "'*' can't be dropped"},
      {"--metrics.drop-labels=container_label_a.b", "with underscores"},
      {"--metrics.include=(", "--metrics.include"},
      {"-port", "-port needs a value"},
      {"-port=http", "-port: the port: 'http' is not a whole number"},
      {"-docker_only=yes", "-docker_only: 'yes' is neither true nor false"},
      {"-disable_metrics=diskio", "unknown metric 'diskio'; did you mean 'diskIO'?"},
      {"-storage_driver=influxdb", "-storage_driver: cgmeter has no storage drivers"},
      {"-http_auth_file=users", "--web.config.file"},
      {"-http_digest_file=users", "--web.config.file"},
  }));
  CHECK_THROWS_WITH(settings_from({flag}), test::has_text(message));
}

TEST_CASE("a bad config file is refused with its place and cause") {
  const auto [json, message] = GENERATE(table<std::string, std::string>({
      {"{\n\"log\": }", "c.json: broken JSON: parse error at line 2"},
      {"[]", "c.json: must be an object"},
      {R"({"perf": {"evnts": "x"}})", "unknown key 'perf.evnts'; did you mean 'perf.events'?"},
      {R"({"perf": 1})", "perf: must be an object"},
      {R"({"perf": {"max-descriptors": "9"}})", "perf.max-descriptors: must be a whole number"},
      {R"({"collector": {"cpu": "no"}})", "collector.cpu: must be true or false"},
      {R"({"cgroup": {"linger": "soon"}})", "c.json: cgroup.linger: 'soon' is not a duration"},
      {R"({"log.level": "info", "log": {"level": "warn"}})", "'log.level' is given twice"},
      {R"({"version": 2})", "version: must be 1"},
  }));
  const test::TempDir files;
  CHECK_THROWS_WITH(settings_from({"--config.file", files.write("c.json", json)}),
                    test::has_text(message));
}

TEST_CASE("the command line of cAdvisor's Kubernetes example works") {
  const Settings settings = settings_from(
      {"-logtostderr", "--housekeeping_interval=10s", "--max_housekeeping_interval", "15s",
       "--event_storage_event_limit=default=0", "--event_storage_age_limit=default=0",
       "--enable_metrics=app,cpu,disk,diskIO,memory,network,process", "--docker_only",
       "--store_container_labels=false", "--whitelisted_container_labels=a.b, c",
       "-storage_driver="});
  CHECK(settings.collectors ==
        decltype(settings.collectors){"blocking", "contention", "cpu", "diskio", "filesystem",
                                      "lifecycle", "limits", "machine", "memory", "network",
                                      "peaks", "pids", "process"});
  CHECK(settings.selection.containers_only);
  CHECK(settings.runtime.label_choice == LabelChoice::none);
  CHECK(settings.runtime.labels == std::vector<std::string>{"a.b", "c"});
  REQUIRE(settings.notes.size() == 2);
  CHECK_THAT(settings.notes[0],
             test::has_text("-housekeeping_interval") && test::has_text("-logtostderr"));
  CHECK_THAT(settings.notes[1], test::has_text("'app'"));
}

TEST_CASE("cAdvisor's flags keep Go's syntax and their meaning") {
  CHECK(settings_from({"-port", "1", "--port=2", "-listen_ip=::1"}).web.listen_address ==
        "[::1]:2");
  CHECK(settings_from({"-url_base_prefix=/c/"}).web.route_prefix == "/c");
  CHECK_FALSE(settings_from({"-disable_root_cgroup_stats=T"}).selection.root);
  CHECK(settings_from({"-docker_only", "true"}).selection.containers_only);
  const Settings cut =
      settings_from({"-port=1", "--log.level", "warn", "-docker_only", "false", "-port=2"});
  CHECK((cut.selection.containers_only && cut.log_level == log::Level::warn));
  CHECK(cut.web.listen_address == ":1");
  CHECK_THAT(cut.warnings.at(0).text(), test::has_text("'false' -port;"));
  CHECK_THROWS_WITH(settings_from({"-docker_only", "true", "--web.config.file=tls.yml"}),
                    test::has_text("after '='"));
  CHECK(settings_from({"-docker_env_metadata_whitelist=A", "-env_metadata_whitelist=B"})
            .runtime.env_prefixes == std::vector<std::string>{"B", "A"});

  const Settings disabled = settings_from({"-disable_metrics=accelerator,disk"});
  CHECK(disabled.collects("tcp"));  // the list replaces the default one
  CHECK_FALSE(disabled.collects("filesystem"));
  CHECK(settings_from({"-disable_metrics=cpu", "-enable_metrics=cpu"}).collects("cpu"));
}

TEST_CASE("cAdvisor's perf file counts for each CPU unless told otherwise") {
  const std::string file = "-perf_events_config=p.json";
  CHECK(settings_from({file}).perf.aggregate == Aggregation::cpu);
  CHECK(settings_from({file, "-disable_metrics=percpu"}).perf.aggregate == Aggregation::total);
  CHECK(settings_from({"--perf.aggregate=node", file}).perf.aggregate == Aggregation::node);
}

TEST_CASE("durations are Go's, with days, weeks and the units in words") {
  CHECK(parse_duration("1d") == 24h);
  CHECK(parse_duration("5min") == 5min);
  CHECK(parse_duration("an hour 2 mins") == 62min);
  CHECK(parse_duration(".5s1.ms2µs3us4ns") == 501'005'004ns);
  CHECK(parse_timeout("5") == 5s);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration("1m500ms") == 60500ms);
  CHECK(parse_duration("0") == 0s);
  for (const char* bad : {"", "s", "1", "-1s", "1M", "1y", "5x", "1..2s", "99999999h"}) {
    CHECK_THROWS_AS(parse_duration(bad), BadInput);
  }
}

TEST_CASE(
    "cAdvisor's -port and -listen_ip each leave the other half of the config file's address") {
  const test::TempDir files;
  const std::string config =
      "--config.file=" + files.write("config.json", R"({"web.listen-address": "[::1]:81"})");
  CHECK(settings_from({config, "-port=9000"}).web.listen_address == "[::1]:9000");
  CHECK(settings_from({config, "-listen_ip=127.0.0.2"}).web.listen_address == "127.0.0.2:81");
}

}  // namespace cgmeter

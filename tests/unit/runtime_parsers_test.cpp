#include "collectors/kernel/mount_table.h"
#include "collectors/runtime/export.h"
#include "collectors/runtime/state_parsers.h"
#include "collectors/runtime/tenants.h"
#include "tests/support/catch.h"

namespace cgmeter {
namespace {

using ExportedLabels = std::vector<std::pair<std::string, std::string>>;

/// The string, or the error's message.
std::string toml_value(const std::string& toml, std::string_view path) {
  const auto value = parse_toml_string(toml, path);
  return value ? *value : value.error().message;
}

ExportedLabels exported_labels(StringMap labels, const RuntimeSettings& settings = {
                                                     .label_choice = LabelChoice::all}) {
  ContainerState state;
  state.labels = std::move(labels);
  const Container container = export_container(state, settings);
  ExportedLabels pairs;
  for (const auto& [name, value] : container.labels.pairs()) pairs.emplace_back(name, value);
  return pairs;
}

}  // namespace

TEST_CASE("runtime timestamps have fractions and zones") {
  using namespace std::chrono_literals;
  const std::chrono::system_clock::time_point noon(1709208000s);
  CHECK(parse_timestamp("2024-02-29T12:00:00Z") == noon);
  CHECK(parse_timestamp("2024-02-29T12:00:00.25Z") == noon + 250ms);
  CHECK(parse_timestamp("2024-02-29T17:30:00.000000007+05:30") == noon + 7ns);
  CHECK(parse_timestamp("2024-02-29T04:00:00-08:00") == noon);
  for (const char* bad : {"", "0001-01-01T00:00:00Z", "9999-01-01T00:00:00Z", "2024-02-29T12:00",
                          "2023-02-29T12:00:00Z", "2024-02-29T12:00:00", "2024-02-29T12:00:00+5"}) {
    CHECK_FALSE(parse_timestamp(bad));
  }
}

TEST_CASE("state of the wrong shape reads as empty") {
  const auto state = parse_docker_config(
      R"({"Name": "/web", "RestartCount": -1, "State": {"Pid": 1e99, "Health": []},
          "Config": {"Image": 7, "Env": [1, "A=b"], "Labels": {"a": null, "b": "c"}}})");
  REQUIRE(state);
  CHECK(state->container == Container{.name = "web", .is_docker = true});
  CHECK(state->labels == StringMap{{"b", "c"}});
  CHECK(state->environment == std::vector<std::string>{"A=b"});
}

TEST_CASE("state that is cut short or nests too deep is refused") {
  const std::string whole = R"({"Name": "/web", "x": ["\"[", {}]})";
  REQUIRE(parse_docker_config(whole));
  for (size_t length = 0; length < whole.size(); ++length) {
    CHECK_FALSE(parse_docker_config(whole.substr(0, length)));
    CHECK_FALSE(parse_containerd_bundle(whole.substr(0, length), "id"));
  }
  const auto nested = [](size_t depth) {
    return R"({"Name": "/web", "x": )" + std::string(depth, '[') + std::string(depth, ']') + '}';
  };
  CHECK(parse_docker_config(nested(JsonView::kMaxDepth - 1)));
  CHECK_FALSE(parse_docker_config(nested(JsonView::kMaxDepth)));
  CHECK(parse_docker_config(R"({"Name": "\")" + std::string(500, '[') + "\"}"));
}

TEST_CASE("runtime labels get valid and distinct names") {
  CHECK(exported_labels({{"a_b", "2"}, {"a.b", "1"}, {"caf\xC3\xA9", "3"}, {"x", ""}, {"", "4"}}) ==
        ExportedLabels{{"container_label_a_b", "1"}, {"container_label_caf_", "3"}});
  CHECK(exported_labels({{"a.b", "1"}, {"c", "2"}},
                        {.label_choice = LabelChoice::none, .labels = {"a.b"}}) ==
        ExportedLabels{{"container_label_a_b", "1"}});
}

TEST_CASE("by default only the labels that identify a container are exported") {
  const StringMap labels{{"com.docker.compose.project", "shop"},
                         {"traefik.http.middlewares.auth.basicauth.users", "admin:secret"},
                         {"team", "a"}};
  const std::pair<std::string, std::string> project{"container_label_com_docker_compose_project",
                                                    "shop"};
  CHECK(exported_labels(labels, {}) == ExportedLabels{project});
  CHECK(exported_labels(labels, {.labels = {"team"}}) ==
        ExportedLabels{project, {"container_label_team", "a"}});
}

TEST_CASE("many labels that aren't exported don't crowd out one that is") {
  StringMap labels{{"io.kubernetes.pod.name", "shop"}};
  for (int i = 0; i < 500; ++i) labels["a" + std::to_string(i)] = "x";
  CHECK(exported_labels(labels, {}) ==
        ExportedLabels{{"container_label_io_kubernetes_pod_name", "shop"}});
}

TEST_CASE("runtime labels are bounded in number and size") {
  StringMap many;
  StringMap large;
  for (int i = 0; i < 500; ++i) {
    many[std::to_string(i)] = "x";
    large[std::to_string(i)] = std::string(5000, 'x');
  }
  CHECK(exported_labels(many).size() == kMaxRuntimeLabels);
  CHECK(exported_labels(large).size() == 15);
  CHECK(exported_labels({{std::string(kMaxRuntimeKeyBytes + 1, 'k'), "v"}}).empty());
  const std::string almost(kMaxRuntimeValueBytes - 1, 'x');
  CHECK(exported_labels({{"k", almost + "\xC3\xA9"}}).at(0).second == almost);
}

TEST_CASE("no environment variable is exported unless a prefix allows it") {
  ContainerState state;
  state.environment = {"APP_MODE=a=b", "TOKEN=secret", "app_token=secret", "APP_BARE"};
  CHECK(export_container(state, {}).labels.empty());
  CHECK(export_container(state, {.env_prefixes = {"", "TOKEN=s"}}).labels.empty());
  const RuntimeSettings settings{.env_prefixes = {"APP_"}};
  CHECK(export_container(state, settings).labels == LabelSet{{"container_env_APP_MODE", "a=b"}});
  state.lower_case_environment = true;
  CHECK(export_container(state, settings).labels == LabelSet{{"container_env_app_mode", "a=b"}});
}

TEST_CASE("the runtimes' settings and users' homes are read") {
  const char* passwd = "root:x:0:1000::/root:/bin/sh\nann:x:1000:100:Ann:/srv/ann:/bin/sh\n";
  CHECK(parse_home_directory(passwd, 1000) == "/srv/ann");
  CHECK(parse_home_directory(passwd, 100).empty());
}

TEST_CASE("a TOML key counts only in its own table") {
  const std::string storage =
      "# runroot = \"/a\"\n[other]\nrunroot = '/b'\n[storage]\n runroot='/c' # d\n";
  CHECK(toml_value(storage, "storage.runroot") == "/c");
  CHECK(toml_value(storage, "runroot").empty());
  CHECK(toml_value("version = 2\n[plugins.x]\nstate = \"/plugin\"\n", "state").empty());
  CHECK(toml_value("storage.runroot = \"/a\\u0020b\"", "storage.runroot") == "/a b");
  CHECK(toml_value("\xEF\xBB\xBF\"state\" = \"/a\"\r\n", "state") == "/a");
  CHECK(toml_value("state = 1\nstates = \"/a\"", "state").empty());
  CHECK(toml_value("state = \"/a\"\n[cut", "state").starts_with("broken TOML at line 2"));
}

TEST_CASE("TOML that nests without end is refused, not parsed until the stack overflows") {
  std::string key = "a";
  for (int level = 0; level < 500'000; ++level) key += ".a";
  CHECK(toml_value("state = '/a'\n[" + key + "]\n", "state") == "more than the limit of 2048 dots");
  CHECK(toml_value("state = '/a'\n[" + key.substr(0, 4001) + "]\n", "state") == "/a");
  CHECK(toml_value("state = " + std::string(500'000, '['), "state").starts_with("broken TOML"));
}

TEST_CASE("mounts that can hang are told from local ones") {
  CHECK(parse_remote_devices("1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                             "2 1 0:40 / /home rw - nfs4 server:/home rw\n"
                             "3 1 0:41 / /nfs rw - tmpfs nfs rw\n"
                             "4 1 0:42 / /mnt rw master:2 - fuse.sshfs host: rw\ngarbled") ==
        std::set<DeviceNumber>{{0, 40}, {0, 42}});
}

TEST_CASE("tenants share the memory for labels, and none can take it all") {
  Tenants tenants(CpuBudget(), 300'000);
  const Container container{.name = std::string(1000, 'x')};
  std::vector<int> counts;
  for (const std::string unit : {"/a.service", "/b.service", "/c.service"}) {
    const auto tenant = tenants.of(unit + "/job");
    for (counts.push_back(0); tenant->has_room_for(label_bytes_of(container)); ++counts.back())
      tenant->add_labels(container);
  }
  CHECK(counts == std::vector{50, 25, 12});
  CHECK_FALSE(tenants.of("/d.service/job")->has_room_for(20'000));
  CHECK(tenants.of("/e.service/job")->has_room_for(19'000));
  CHECK(tenants.of("/docker/job")->has_room_for(1'000'000));
}

TEST_CASE("a tenant is the outermost container or unit, or else the top-level cgroup") {
  const std::string id(64, 'a');
  const std::string other(64, 'b');
  Tenants tenants;
  const auto service = tenants.of("/system.slice/ci.service/" + id);
  CHECK(service->is_delegated());
  CHECK(service == tenants.of("/system.slice/ci.service/job.scope/" + other));
  CHECK(service != tenants.of("/system.slice/docker-" + id + ".scope"));

  CHECK(tenants.of("/lxc.payload.x/1.scope/" + id) == tenants.of("/lxc.payload.x/2/" + id));

  const auto pods = tenants.of("/kubepods/pod1/" + id);
  CHECK_FALSE(pods->is_delegated());
  CHECK(pods == tenants.of("/kubepods/burstable/pod2"));
  CHECK(tenants.of("/kubepods/pod1/" + id + "/" + other)->is_delegated());

  tenants.of("/a.scope/" + id)->lookups().charge(std::chrono::seconds(100), Clock::now());
  tenants.of("/b.scope/" + id);  // a debt outlasts the tenant's cgroups
  CHECK(tenants.of("/a.scope/" + other)->lookups().is_exhausted(Clock::now()));
}

}  // namespace cgmeter

// More events for chosen containers.
#include "config/perf_extra.h"

#include <fmt/core.h>

#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter::test {
namespace {

/// A Docker container "db" with a label, and a CRI-O pod "shop" that has the label itself.
struct Tenants : FakeMachine {
  Tenants() {
    add_pmu("cpu", 4);
    add_docker_container('1', "db", R"({"example.com/profile": "deep"})");
    add_docker_container('2', "web", "{}");
    add_crio_container('e', "sandbox", R"(\"example.com/profile\":\"deep\")");
    add_crio_container('a', "container", R"(\"io.kubernetes.container.name\":\"app\")");
    make("/system.slice/nginx.service");
  }

  void add_docker_container(char digit, const std::string& name, const std::string& labels) const {
    root.write(
        "var/lib/docker/containers/" + std::string(64, digit) + "/config.v2.json",
        fmt::format(R"({{"ID": "{}", "Name": "/{}", "Config": {{"Image": "x", "Labels": {}}}}})",
                    std::string(64, digit), name, labels));
    make(container_id("/system.slice", digit));
  }

  void add_crio_container(char digit, const std::string& type, const std::string& label) const {
    const std::string id(64, digit);
    root.write("run/containers/storage/overlay-containers/" + id + "/userdata/config.json",
               R"({"annotations": {"io.kubernetes.cri-o.Name": "k8s_)" + type +
                   R"(", "io.kubernetes.cri-o.ContainerType": ")" + type +
                   R"(", "io.kubernetes.cri-o.Labels": "{\"io.kubernetes.pod.name\":\"shop\",)" +
                   R"(\"io.kubernetes.pod.namespace\":\"prod\",)" + label + R"(}"}})");
    make(pod + "/crio-" + id + ".scope");
  }

  std::set<std::string> ids_with(const std::string& event) {
    std::set<std::string> ids;
    for (const Series& series :
         scrape().select("container_perf_events_total", {{"event", event}})) {
      ids.insert(series.labels.at("id"));
    }
    return ids;
  }

  const std::string pod = "/kubepods.slice/kubepods-pod12_34.slice";
  const std::string app = pod + "/crio-" + std::string(64, 'a') + ".scope";
  const std::string db = container_id("/system.slice", '1');
  const std::string web = container_id("/system.slice", '2');
};

std::string extra_for(const std::string& match, const std::string& what = R"("events": "r1")") {
  return R"(--perf.extra=[{"match": )" + match + ", " + what + "}]";
}

}  // namespace

TEST_CASE_METHOD(Tenants, "perf.extra chooses by id, name, pod, namespace and label") {
  const std::string labels = GENERATE("--runtime.all-labels", "--no-runtime.all-labels");
  const std::vector<std::pair<std::string, std::set<std::string>>> cases{
      {R"({"id": ".*/nginx\\.service"})", {"/system.slice/nginx.service"}},
      {R"({"name": "db"})", {db}},
      {R"({"name": "d"})", {}},
      {R"({"name": "db|web", "id": ".*2\\.scope"})", {web}},
      {R"({"pod": "sh.*"})", {app}},
      {R"({"namespace": "prod"})", {app}},
      {R"({"namespace": ".*"})", {app}},
      {R"({"label": {"example.com/profile": "deep"}})", {db, app}},
      {R"({"label": "example.com/profile=shallow"})", {}},
      {R"({"label": "example.com/profile", "namespace": "prod"})", {app}},
  };
  for (const auto& [match, expected] : cases) {
    CAPTURE(match, labels);
    start({"--perf.events=cs", labels, extra_for(match)});
    CHECK(ids_with("r1") == expected);
  }
}

TEST_CASE_METHOD(Tenants, "the other containers get no event, series or formula from perf.extra") {
  start({extra_for(R"({"name": "db"})",
                   R"("groups": ["ipc", "branch"], "events": ["major-faults"])")});
  for (const auto& event : kernel.open_events()) {
    if (event->attr.config == PERF_COUNT_HW_BRANCH_MISSES && event->attr.type == PERF_TYPE_HARDWARE)
      CHECK(event->cgroup.ends_with(db));
  }
  run(db, 0, 10);
  run(web, 0, 10);
  const Metrics metrics = scrape();
  for (const char* event : {"cycles", "instructions", "branch-misses", "major-faults"}) {
    CHECK(metrics.count(db, event) == 10'000);
  }
  CHECK(metrics.select("container_perf_events_total", {{"id", web}}).size() == 6);
  CHECK(metrics.select("container_perf_group_metric", {{"metric", "instructions_per_cycle"}})
            .size() == 1);
  CHECK(metrics.value("container_perf_group_metric", {{"metric", "branch_miss_ratio"}}) == 1);
}

TEST_CASE_METHOD(Tenants, "an event that two entries give a container is counted once") {
  start({"--perf.events=cs", R"(--perf.extra=[
      {"match": {"name": "db"}, "events": "{r1,r2},faults"},
      {"match": {"name": "db|web"}, "events": "{r2,r3},r1,faults,migrations,cs"}])"});
  run(db, 0, 10);
  run(web, 1, 10);
  const Metrics metrics = scrape();
  for (const std::string& id : {db, web}) {
    for (const char* event : {"r1", "r2", "r3", "faults", "migrations", "cs"}) {
      CHECK(metrics.count(id, event) == 10'000);
    }
  }
}

TEST_CASE_METHOD(Tenants, "perf.extra reloads, follows new containers, and keeps what stays") {
  const std::string common = "--perf.groups=scheduler";
  start({common});
  reload({common, extra_for(R"({"name": "db|web|late"})")});
  run(web, 0, 10);
  CHECK(scrape().has("container_perf_group_metric", {{"id", "/"}}));  // no window is lost
  run(db, 0, 10);
  reload({common, extra_for(R"({"name": "db|late"})", R"("events": "r2,r1")")});
  run(db, 0, 10);

  const std::string late = container_id("/system.slice", '3');
  make(late);
  settle();
  add_docker_container('3', "late", "{}");
  root.write("sys/fs/cgroup" + late + "/cgroup.procs", "7\n");
  settle();
  run(late, 0, 5);
  remove(late);
  CHECK(ids_with("r1") == std::set{db, late});
  CHECK(scrape().count(db, "r1") == 20'000);
  CHECK(scrape().count(late, "r1") == 5'000);

  reload({common});
  CHECK(ids_with("r1").empty());
  CHECK(std::ranges::none_of(kernel.open_events(),
                             [](const auto& event) { return event->attr.type == 4; }));
}

TEST_CASE_METHOD(Tenants, "containers that opt in can't take the others' descriptors") {
  start({"--perf.events=cs", "--perf.max-descriptors=18",
         extra_for(R"({"name": ".*"})", R"("events": "r1,r2")")});
  CHECK(ids_with("cs").size() == 9);
  CHECK(ids_with("r1") == std::set{app});
  CHECK(scrape().value("cgmeter_cgroups_skipped", {{"reason", "descriptors"}}) == 2);
  remove(app);
  scrape();
  CHECK(scrape().value("cgmeter_cgroups_skipped", {{"reason", "descriptors"}}) == 1);
}

TEST_CASE_METHOD(Tenants, "a mistake in perf.extra names its entry and its cause") {
  const auto [entry, message] = GENERATE(table<std::string, std::string>({
      {R"({"events": "cs"})", "entry 1: match: is missing"},
      {R"({"match": {}, "events": "cs"})", "entry 1: match: is empty"},
      {R"({"match": {"nmae": "db"}, "events": "cs"})", "did you mean 'name'?"},
      {R"({"match": {"name": "("}, "events": "cs"})", "entry 1: match: name: "},
      {R"({"match": {"label": ["a"]}, "events": "cs"})", "match: label: must be"},
      {R"({"match": {"name": "db"}})", "has neither events nor groups"},
      {R"({"match": {"name": "db"}, "events": 7})", "events: must be a list of strings"},
      {R"({"match": {"name": "db"}, "events": "page-fautls"})", "did you mean 'page-faults'?"},
      {R"({"match": {"name": "db"}, "groups": "cahce"})", "did you mean 'cache'?"},

      {R"({"match": {"name": "db"}, "events": "cpu/event=9,name=cycles/"})",
       "both called 'cycles'"},
  }));
  const std::string path = root.write("c.json", R"({"perf": {"extra": [)" + entry + "]}}");
  CHECK_THROWS_WITH(start({"--config.file=" + path}), has_text("perf.extra") && has_text(message));
}

TEST_CASE_METHOD(Tenants, "an uncore event in perf.extra is left out with a warning") {
  add_pmu("uncore_imc_0", 20, "cpumask", "0");
  start({extra_for(R"({"name": "db"})", R"("events": "uncore_imc/event=1/,R1,Page-Faults")")});
  CHECK(perf_status().plan.shortfalls.at(0).why.message ==
        "an uncore event can't be counted for a container");
  CHECK(scrape().select("container_perf_events_total", {{"id", db}}).size() == 6 + 1);
}

TEST_CASE_METHOD(Tenants, "a software event in a common hardware group is not an extra one too") {
  start({"--perf.events={cycles,faults}", extra_for(R"({"name": "db"})", R"("events": "faults")")});
  run(db, 0, 10);
  CHECK(scrape().count(db, "faults") == 10'000);
}

TEST_CASE_METHOD(Tenants,
                 "when a reload makes perf.extra too large, the oldest cgroups keep theirs") {
  const auto flags = [](const std::string& events) -> std::vector<std::string> {
    return {"--perf.events=cs", "--perf.max-descriptors=40",
            extra_for(R"({"id": "/x."})", R"("events": ")" + events + "\"")};
  };
  for (const char* id : {"/x1", "/x2", "/x3", "/x4", "/x5"}) make(id);
  start(flags("r1"));
  CHECK(ids_with("r1").size() == 5);
  reload(flags("r1,r2"));
  CHECK(ids_with("r1") == std::set<std::string>{"/x1", "/x2"});
}

TEST_CASE_METHOD(Tenants,
                 "the last chosen container's end doesn't close a tracepoint's last event") {
  root.write("sys/kernel/tracing/events/sched/sched_switch/id", "77\n");
  start({"--perf.events=cs", extra_for(R"({"name": "db"})", R"("events": "sched:sched_switch")")});
  REQUIRE(ids_with("sched:sched_switch") == std::set{db});
  remove(db);
  scrape();
  auto open = kernel.open_events();
  std::erase_if(open, [](const auto& event) { return event->attr.type != PERF_TYPE_TRACEPOINT; });
  REQUIRE(open.size() == 1);
  CHECK(open[0]->attr.disabled == 1);
}

TEST_CASE("perf.extra has a limit") {
  std::string list = "[{}";
  for (size_t i = 0; i < kMaxExtras; ++i) list += ",{}";
  CHECK_THROWS_WITH(parse_perf_extra(list + "]"),
                    has_text("65 entries are more than the limit of 64"));
}

}  // namespace cgmeter::test

#include <thread>

#include "metrics/families.h"
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter::test {

TEST_CASE("a reading's subjects know their parent, kind and start") {
  const std::string pod = "/kubepods/burstable/pod1";
  const std::string app = container_id(pod, 'a');
  const auto before = std::chrono::system_clock::now() - std::chrono::seconds(2);
  FakeMachine machine;
  machine.make(app);
  machine.make("/job/step");
  machine.start({"--perf.events=cs", "--cgroup.exclude=/kubepods/burstable"});
  machine.remove("/job");
  const auto reading = machine.monitor().read();

  using Facts = std::tuple<std::string, SubjectKind, bool>;  // its parent's id, and `gone` last
  std::map<std::string, Facts> found;
  for (const auto& [identity, gone, is_workload, parent, origin, lasting_origin, has_unread_child] :
       reading->subjects()) {
    found[identity->id] = {parent ? reading->subjects()[*parent].identity->id : "", identity->kind,
                           gone};
    if (identity->kind == SubjectKind::machine) continue;
    CHECK(identity->start_time >= before);
    CHECK(identity->start_time <= reading->time());
  }
  CHECK(found == std::map<std::string, Facts>{{"", {"", SubjectKind::machine, false}},
                                              {"/", {"", SubjectKind::root, false}},
                                              {"/kubepods", {"/", SubjectKind::cgroup, false}},
                                              {pod, {"/kubepods", SubjectKind::pod, false}},
                                              {app, {pod, SubjectKind::container, false}},
                                              {"/job", {"/", SubjectKind::cgroup, true}},
                                              {"/job/step", {"/job", SubjectKind::cgroup, true}}});
}

TEST_CASE("a reading has labels as pairs, and the daemon's own families as data") {
  FakeMachine machine;
  machine.make("/a\"b");
  machine.start({"--perf.events=cs", "--no-cgroup.root"});
  const auto reading = machine.monitor().read();

  REQUIRE(reading->samples(kPerfEvents).size() == 1);
  const Sample sample = reading->samples(kPerfEvents).front();
  CHECK(reading->subjects()[sample.subject].identity->labels.pairs() ==
        std::vector<Label>{{"id", "/a\"b"}});
  CHECK(reading->label_sets()[sample.labels].pairs() == std::vector<Label>{{"event", "cs"}});

  const auto own = std::ranges::find_if(reading->families(), [](const FamilySamples& each) {
    return each.family->name == "cgmeter_cgroups_tracked";
  });
  REQUIRE(own != reading->families().end());
  CHECK(own->samples.at(0).subject == reading->machine());
  CHECK(sample_value(*own->family, own->samples.at(0).bits) == 2);
}

TEST_CASE("counters start with their cgroup, or with the one whose totals they may continue") {
  FakeMachine machine;
  machine.make("/old");
  machine.start({"--perf.events=cs"});
  const auto start_of = [&](const std::string& id, const Family& family = kCpuUsage) {
    machine.settle();
    const auto reading = machine.monitor().read();
    const auto& subjects = reading->subjects();
    const auto found = std::ranges::find_if(subjects, [&](const Subject& subject) {
      return subject.identity->id == id && !subject.gone;
    });
    REQUIRE(found != subjects.end());
    return reading->counted_since(family, static_cast<SubjectIndex>(found - subjects.begin()));
  };
  CHECK_FALSE(start_of("/old"));
  CHECK(start_of("/old", kPerfEvents).has_value());

  machine.make("/job");
  const auto first = start_of("/job");
  REQUIRE(first.has_value());
  CHECK_FALSE(start_of("/job", kWorkingSet));
  CHECK_FALSE(start_of("/job", kSentBytes));
  machine.remove("/job");
  machine.settle();
  std::this_thread::sleep_until(*first + std::chrono::milliseconds(1100));
  machine.make("/job");
  CHECK(start_of("/job") == first);
}

}  // namespace cgmeter::test

#include "collectors/tree/fair_queue.h"

#include "tests/support/catch.h"

namespace cgmeter {
namespace {

/// A FairQueue that goes by ids.
class QueueOfIds {
 public:
  explicit QueueOfIds(FairQueue::EvictFirst order = FairQueue::EvictFirst::newest)
      : queue_(order) {}

  void hold(std::initializer_list<const char*> ids) { set(ids, FairQueue::State::holding); }
  void wait(std::initializer_list<const char*> ids) { set(ids, FairQueue::State::waiting); }
  void leave(std::initializer_list<const char*> ids) { set(ids, FairQueue::State::absent); }
  size_t waiting() const { return queue_.waiting(); }
  std::string next() const { return id_of(queue_.next_waiter()); }
  std::string yields() const { return id_of(queue_.victim()); }
  std::string yields_to(const char* id, size_t weight = 1) const {
    return id_of(queue_.victim_for(id, weight, weight));
  }

 private:
  static std::string id_of(const Cgroup* cgroup) { return cgroup == nullptr ? "" : cgroup->id; }
  Cgroup& cgroup(const char* id) {
    cgroups_[id].id = id;
    return cgroups_[id];
  }
  void set(std::initializer_list<const char*> ids, FairQueue::State state) {
    for (const char* id : ids) queue_.set(cgroup(id), state);
  }

  std::map<std::string, Cgroup> cgroups_;
  FairQueue queue_;
};

}  // namespace

TEST_CASE("a newcomer takes room only from a subtree that holds more than its own would") {
  QueueOfIds queue;
  queue.hold({"/pods/web/1", "/pods/flood/1", "/pods/flood/2", "/pods/flood/3", "/system/ssh"});
  CHECK(queue.yields_to("/system/cron") == "/pods/flood/3");
  CHECK(queue.yields_to("/pods/web/2") == "/pods/flood/3");
  CHECK(queue.yields_to("/pods/new/1") == "/pods/flood/3");
  CHECK(queue.yields_to("/pods/flood/4").empty());

  queue.wait({"/pods/flood/3"});
  queue.hold({"/pods/web/2"});
  CHECK(queue.yields_to("/pods/web/3").empty());
  CHECK(queue.yields_to("/pods/flood/3").empty());
}

TEST_CASE("nobody is displaced for a newcomer that would still not fit") {
  QueueOfIds queue;
  queue.hold({"/a", "/z", "/z/1", "/z/2", "/z/3"});
  CHECK(queue.yields_to("/a/long", 2).empty());
  queue.hold({"/z/4"});
  CHECK(queue.yields_to("/a/long", 2) == "/z/4");
}

TEST_CASE("room goes to the subtree that holds the least, and there to the one that came first") {
  QueueOfIds queue;
  queue.hold({"/flood/1", "/web/1", "/web/2"});
  queue.wait({"/flood/3", "/flood/2", "/web/3"});
  CHECK(queue.waiting() == 3);
  CHECK(queue.next() == "/flood/3");
  queue.leave({"/web/1", "/web/2"});
  CHECK(queue.next() == "/web/3");
}

TEST_CASE("a parent is served before its children, and yields after them") {
  QueueOfIds queue;
  queue.wait({"/a/b", "/a"});
  CHECK(queue.next() == "/a");
  queue.hold({"/a/b", "/a", "/"});
  for (const char* id : {"/a/b", "/a", "/"}) {
    CHECK(queue.yields() == id);
    queue.leave({id, "/never/entered"});
  }
  CHECK(queue.yields().empty());
  CHECK(queue.next().empty());
}

TEST_CASE("the oldest can be made to yield, though only in the largest subtree") {
  QueueOfIds queue(FairQueue::EvictFirst::oldest);
  queue.hold({"/job/1", "/flood/b", "/flood/c", "/flood/a"});
  CHECK(queue.yields() == "/flood/b");
}

}  // namespace cgmeter

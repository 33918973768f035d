// Docker, and through it what holds for every runtime's files.

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "collectors/runtime/host_files.h"
#include "tests/support/catch.h"
#include "tests/support/fake_runtime_host.h"

namespace cgmeter {
namespace {

const std::string kDockerId(64, 'd');
const std::string kDockerCgroup = "/system.slice/docker-" + kDockerId + ".scope";
const std::string kDockerState = "containers/" + kDockerId + "/config.v2.json";
const std::string kDockerConfig = "var/lib/docker/" + kDockerState;

std::string docker_config(const std::string& health = "healthy", const std::string& labels = "") {
  return R"({"Name": "/web", "Driver": "overlay2", "Created": "2024-02-29T12:00:00Z",
      "RestartCount": 2, "Config": {"Image": "nginx:1", "Labels": {)" +
         labels + R"(}}, "State": {"Running": true, "Pid": 42,
      "StartedAt": "2024-02-29T12:00:05Z", "Health": {"Status": ")" +
         health + "\"}}}";
}

}  // namespace

TEST_CASE("Docker's state describes a container") {
  test::FakeRuntimeHost host;
  host.root.write(
      kDockerConfig,
      docker_config("healthy", R"("com.docker.compose.service": "x", "com.example": "y")"));
  const std::chrono::system_clock::time_point created(std::chrono::seconds(1709208000));
  Container expected{.name = "web",
                     .image = "nginx:1",
                     .labels = {{"container_label_com_docker_compose_service", "x"},
                                {"container_label_restartcount", "2"}},
                     .unexported_labels = {{"com.example", "y"}},
                     .keys = {"com.docker.compose.service"},
                     .runtime = "docker",
                     .health = Container::Health::healthy,
                     .created = created,
                     .started = created + std::chrono::seconds(5),
                     .is_docker = true,
                     .pid = 42,
                     .reports_network = true,
                     .status_file = "/" + std::string(kDockerConfig),
                     .has_default_parent = true,
                     .volume_store = "/var/lib/docker/volumes"};

  SECTION("with the containerd snapshotter, which records no layer") {}
  SECTION("with overlay2") {
    const std::string layer(64, '1');
    host.root.write("var/lib/docker/image/overlay2/layerdb/mounts/" + kDockerId + "/mount-id",
                    layer);
    host.root.make_directory("var/lib/docker/overlay2/" + layer + "/diff");
    expected.writable_directories = {host.root / ("var/lib/docker/overlay2/" + layer + "/diff"),
                                     host.root / ("var/lib/docker/containers/" + kDockerId)};
  }
  SECTION("in another container's network") {
    host.root.write("var/lib/docker/containers/" + kDockerId + "/hostconfig.json",
                    R"({"NetworkMode": "container:db"})");
    expected.reports_network = false;
  }
  SECTION("whose PID is now another process's") {
    host.root.write("proc/42/cgroup", "0::/system.slice/cron.service\n");
    expected.pid = 0;
    expected.started.reset();
  }
  CHECK(host.get(kDockerCgroup) == expected);
  CHECK(host.errors.empty());
}

TEST_CASE("a container is found below userns-remap's directory, and under any name with its ID") {
  test::FakeRuntimeHost host;
  host.root.write("var/lib/docker/100000.100000/" + kDockerState, docker_config());
  CHECK(host.get(kDockerCgroup).name == "web");
  CHECK(host.get("/vc/kata_" + kDockerId).name == "web");
}

TEST_CASE("a snapshotter's layer is the upper directory of the container's root") {
  test::FakeRuntimeHost host;
  host.root.write(kDockerConfig, docker_config());
  const auto [upper, counts] =
      GENERATE(table<std::string, bool>({{"var/lib/containerd/snapshots/3/fs", true},
                                         {"home", false},
                                         {"link/snapshots/3/fs", false},
                                         {"link/snapshots/../../home/fs", false}}));
  for (const char* each : {"var/lib/containerd/snapshots/3/fs", "home/fs", "link/snapshots/3"}) {
    host.root.make_directory(each);
  }
  std::filesystem::create_directory_symlink("/home", host.root / "link/snapshots/3/fs");
  host.root.write("proc/42/mountinfo",
                  "1 0 0:5 / / rw - overlay overlay rw,upperdir=/" + upper + "\n");
  const std::vector<std::string> both{host.root / upper,
                                      host.root / ("var/lib/docker/containers/" + kDockerId)};
  CHECK(host.get(kDockerCgroup).writable_directories ==
        (counts ? both : std::vector<std::string>()));
}

TEST_CASE("Docker's data-root is found wherever it is set") {
  test::FakeRuntimeHost host;
  host.root.write("data/docker/" + kDockerState, docker_config());
  SECTION("by our flag") {
    host.settings.docker_root = "/data/docker";
  }
  SECTION("in daemon.json") {
    host.root.write("etc/docker/daemon.json", R"({"data-root": "/data/docker"})");
  }
  SECTION("by a symlink, which is the host's and not ours") {
    host.root.make_directory("var/lib");
    std::filesystem::create_symlink("/../data/docker", host.root / "var/lib/docker");
  }
  SECTION("on dockerd's command line") {
    host.root.write(
        "run/containerd/io.containerd.runtime.v2.task/moby/" + kDockerId + "/config.json",
        R"({"mounts": [{"source": "/data/docker/containers/)" + kDockerId + R"(/hosts"}]})");
  }
  CHECK(host.get("/docker/" + kDockerId).name == "web");
}

TEST_CASE("the kubelet's labels on a Docker container count only inside a pod") {
  test::FakeRuntimeHost host;
  host.root.write(kDockerConfig, docker_config("", R"("io.kubernetes.container.name": "POD",
      "io.kubernetes.pod.name": "shop", "io.kubernetes.pod.namespace": "prod")"));
  const Container pause = host.get("/kubepods/pod12/" + kDockerId);
  CHECK(std::vector{pause.container, pause.pod, pause.pod_namespace} ==
        std::vector<std::string>{"POD", "shop", "prod"});
  CHECK(host.get(kDockerCgroup).pod.empty());
}

TEST_CASE("late and half-written state is retried, and a name once found stays") {
  test::FakeRuntimeHost host;
  CHECK_FALSE(host.find(kDockerCgroup));
  host.root.write(kDockerConfig, docker_config().substr(0, 60));
  CHECK_FALSE(host.find(kDockerCgroup));
  host.root.write(kDockerConfig, docker_config("unhealthy"));
  const auto first = host.find(kDockerCgroup);
  REQUIRE(first);
  CHECK(first->health == Container::Health::unhealthy);

  host.root.write(kDockerConfig, docker_config("unhealthy") + "\n");
  CHECK(host.find(kDockerCgroup) == first);
  host.root.write(kDockerConfig, "{");
  CHECK(host.find(kDockerCgroup) == first);
  host.root.remove(kDockerConfig);
  CHECK(host.find(kDockerCgroup) == first);
  host.root.write(kDockerConfig, docker_config("healthy"));
  CHECK(host.get(kDockerCgroup).health == Container::Health::healthy);

  host.root.remove(kDockerConfig);
  host.resolver->forget(kDockerCgroup);
  CHECK_FALSE(host.find(kDockerCgroup));
}

TEST_CASE("a state file that isn't an ordinary one is refused, and reported once") {
  test::FakeRuntimeHost host;
  const std::string path = host.root.write(kDockerConfig, "");
  host.root.remove(kDockerConfig);
  SECTION("a FIFO") {
    REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
  }
  SECTION("a directory") {
    host.root.make_directory(kDockerConfig);
  }
  SECTION("a symlink") {
    host.root.write("elsewhere", docker_config());
    std::filesystem::create_symlink("/elsewhere", path);
  }
  SECTION("behind a loop of symlinks") {
    host.root.remove("var/lib/docker/containers/" + kDockerId);
    std::filesystem::create_symlink(kDockerId, std::filesystem::path(path).parent_path());
  }
  SECTION("a huge one") {
    host.root.write(kDockerConfig, docker_config() + std::string(kMaxStateFileBytes, ' '));
  }
  CHECK_FALSE(host.find(kDockerCgroup));
  CHECK_FALSE(host.find(kDockerCgroup));
  CHECK(host.errors == std::map<Fault, uint64_t>{{Fault::runtime_state, 1}});
}

TEST_CASE("a user's cgroup is named only by files of that user") {
  test::FakeRuntimeHost host;
  const uid_t user = ::geteuid() == 0 ? 1000 : ::geteuid();
  const auto cgroup_of = [](uid_t owner, const std::string& slice = "user.slice") {
    const std::string uid = std::to_string(owner);
    return "/user.slice/user-" + uid + ".slice/user@" + uid + ".service/" + slice + "/docker-" +
           kDockerId + ".scope";
  };
  host.root.write(kDockerConfig, docker_config());
  host.root.write("etc/passwd", "eve:x:" + std::to_string(user + 1) + ":1::/home/ann:/bin/sh\n");
  host.root.write("run/systemd/users/" + std::to_string(user), "NAME=ann\n");
  CHECK_FALSE(host.find(cgroup_of(user)));

  const std::string own = "home/ann/.local/share/docker/";
  const std::string config = host.root.write(
      own + kDockerState,
      docker_config("healthy",
                    R"("io.kubernetes.pod.name": "shop", "io.kubernetes.pod.namespace": "prod")"));
  for (const std::string& path : {host.root / own, config}) {
    REQUIRE(::chown(path.c_str(), user, ::getegid()) == 0);
  }
  CHECK(host.get(cgroup_of(user)).name == "web");
  CHECK_FALSE(host.find(cgroup_of(user + 1)));

  const Container posing = host.get(cgroup_of(user, "kubepods-pod1.slice"));
  CHECK(posing.name == "web");
  CHECK(posing.pod.empty());
  CHECK(posing.pod_namespace.empty());
}

}  // namespace cgmeter

#include "collectors/runtime/cgroup_path.h"
#include "collectors/runtime/container.h"
#include "tests/support/catch.h"

namespace cgmeter {
namespace {

const std::string kPathId(64, 'a');
const std::string kOuterId(64, 'b');
const std::string kPodSlice =
    "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12_34.slice";
const std::string kUserSlice = "/user.slice/user-1000.slice/user@1000.service/user.slice";

}  // namespace

TEST_CASE("every runtime's cgroup layout is a container") {
  using enum RuntimeHint;
  const std::string& id = kPathId;
  const std::vector<std::pair<std::string, RuntimeHint>> layouts{
      {"/docker/" + id, docker_or_containerd},
      {"/system.slice/docker-" + id + ".scope", docker},
      {kUserSlice + "/docker-" + id + ".scope", docker},
      {"/kubepods/besteffort/pod12-34/" + id, docker_or_containerd},
      {"/default/" + id, docker_or_containerd},
      {"/kubepods/pod12-34/kata_" + id, any},
      {"/kata-overhead.slice:runtime-rs:" + id, any},
      {"/system.slice/own-" + id + "-runtime.scope", any},
      {kPodSlice + "/cri-containerd-" + id + ".scope", containerd},
      {"/system.slice/containerd.service/kubepods-pod12_34.slice:cri-containerd:" + id, containerd},
      {"/system.slice/nerdctl-" + id + ".scope", containerd},
      {"/kubepods/pod12-34/crio-" + id, crio},
      {kPodSlice + "/crio-" + id + ".scope", crio},
      {"/libpod_parent/libpod-" + id, podman},
      {"/libpod_parent/" + kOuterId + "/libpod-" + id, podman},
      {"/machine.slice/libpod-" + id + ".scope", podman},
      {"/system.slice/web.service/libpod-payload-" + id, podman},
      {kUserSlice + "/libpod-" + id + ".scope", podman},
      {"/docker/" + kOuterId + "/kubepods/pod12-34/" + id, docker_or_containerd},
      {"/system.slice/docker-" + kOuterId + ".scope/kubelet.slice/kubelet-kubepods.slice/" +
           "kubelet-kubepods-pod12_34.slice/cri-containerd-" + id + ".scope",
       containerd},
  };
  for (const auto& [path, hint] : layouts) {
    CAPTURE(path);
    CHECK(classify_cgroup(path).kind == CgroupRole::container);
    CHECK(classify_cgroup(path).id == id);
    CHECK(runtime_hint(path) == hint);
  }
}

TEST_CASE("a container's helpers and parts are plain cgroups") {
  const std::string& id = kPathId;
  for (const std::string& path : std::vector<std::string>{
           "",
           "/",
           "/docker",
           "/docker/" + id.substr(1),
           "/docker/" + id + "0",
           "/docker/" + std::string(64, 'g'),
           "/docker/" + id + "/docker/" + id,
           "/system.slice/docker-" + id + ".scope/init.scope",
           "/system.slice/run-containerd-" + id + "-rootfs.mount",
           "/machine.slice/libpod-" + id + ".scope/container",
           "/machine.slice/libpod-conmon-" + id + ".scope",
           "/machine.slice/machine-libpod_pod_" + id + ".slice",
           "/system.slice/" + id + "-5f3a.service",
           "/libpod_parent/" + id,
           kPodSlice + "/crio-conmon-" + id + ".scope",
           kPodSlice + "/crio-" + id,
           kPodSlice + "/crio-" + id + ".scope/container",
           "/kubepods",
           "/kubepods/burstable",
           "/kubepods.slice/kubepods-besteffort.slice",
           "/system.slice/podman.service",
           "/podruntime/kubelet",
           "/kubepods/pod12-34/podcast",
       }) {
    CAPTURE(path);
    CHECK(classify_cgroup(path).kind == CgroupRole::plain);
  }
}

TEST_CASE("a pod's cgroup gives its UID") {
  for (const std::string& path : std::vector<std::string>{
           "/kubepods/pod12-34", "/kubepods/burstable/pod12-34", "/a/kubepods/besteffort/pod12-34",
           kPodSlice, "/kubepods.slice/kubepods-pod12_34.slice",
           "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod12_34.slice"}) {
    CAPTURE(path);
    CHECK(classify_cgroup(path).kind == CgroupRole::pod);
    CHECK(classify_cgroup(path).id == "12-34");
  }
}

TEST_CASE("a delegated cgroup belongs to the user at its top") {
  CHECK(delegated_user(kUserSlice + "/a.scope") == 1000);
  CHECK(delegated_user(kUserSlice + "/x.slice/user@0.service/a.scope") == 1000);
  CHECK(delegated_user("/user.slice/user-1000.slice/session-1.scope") == 0);
  CHECK(delegated_user("/system.slice/a.scope") == 0);
}

}  // namespace cgmeter

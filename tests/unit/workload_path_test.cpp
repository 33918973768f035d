#include "collectors/runtime/workload_path.h"

#include "tests/support/catch.h"

namespace cgmeter {

TEST_CASE("a cgroup's path gives its workload's kind and name") {
  using enum WorkloadKind;
  const std::string id(64, 'a');
  const std::string user = "/user.slice/user-1000.slice/user@1000.service";
  const std::vector<std::pair<std::string, WorkloadRole>> cases{
      {"/", {}},
      {"/system.slice", {}},
      {user, {}},
      {"/kubepods/pod12-34", {}},
      {"/batch/one", {cgroup, "/batch/one"}},
      {"/docker/" + id, {container, "aaaaaaaaaaaa"}},
      {"/system.slice/nginx.service", {service, "nginx.service"}},
      {"/system.slice/_cpu.service", {service, "cpu.service"}},
      {R"(/system.slice/fsck@by\x2duuid\xzz.service)", {service, R"(fsck@by-uuid\xzz.service)"}},
      {"/user.slice/user-1000.slice/session-3.scope", {service, "session-3.scope"}},
      {user + "/app.slice/nginx.service", {service, "user@1000/nginx.service"}},
      {"/machine.slice/libpod-conmon-" + id + ".scope",
       {service, "libpod-conmon-" + id + ".scope"}},
      {R"(/machine.slice/machine-qemu\x2d12\x2dweb\x2d1.scope)", {vm, "web-1"}},
      {R"(/machine.slice/machine-qemu\x2dalice\x2d3\x2dweb.scope)", {vm, "web"}},
      {R"(/machine.slice/machine-qemu\x2dembed\x2d12345678\x2d3\x2dweb.scope)", {vm, "web"}},
      {R"(/machine.slice/machine-qemu\x2dweb.scope)", {vm, "web"}},
      {"/machine/qemu-1-web.libvirt-qemu", {vm, "web"}},
      {"/machine/web.libvirt-qemu", {vm, "web"}},
      {"/machine.slice/systemd-vmspawn@web.service", {vm, "web"}},
      {"/qemu.slice/100.scope", {vm, "100"}},
      {R"(/machine.slice/machine-lxc\x2d4711\x2dbox.scope)", {container, "box"}},
      {"/machine/lxc-4711-box.libvirt-lxc", {container, "box"}},
      {"/machine.slice/systemd-nspawn@box.service", {container, "box"}},
      {"/machine.slice/machine-box.scope", {container, "box"}},
      {"/machine.slice/box.scope", {container, "box"}},
      {"/lxc.payload.project_box", {container, "project_box"}},
      {"/lxc/100", {container, "100"}},
      {"/lxc.monitor.box", {cgroup, "/lxc.monitor.box"}},
      {"/slurm/uid_1000/job_7", {job, "slurm/7"}},
      {"/system.slice/node1_slurmstepd.scope/job_7", {job, "slurm/7"}},
      {"/system.slice/slurmstepd.scope/s8FG3K2M9QW1X0", {job, "slurm/s8FG3K2M9QW1X0"}},
      {"/system.slice/slurmstepd.scope/system", {cgroup, "/system.slice/slurmstepd.scope/system"}},
      {"/batch/job_7", {cgroup, "/batch/job_7"}},
  };
  for (const auto& [path, expected] : cases) {
    CAPTURE(path);
    CHECK(classify_workload(path).name == expected.name);
    CHECK(classify_workload(path).kind == expected.kind);
  }
}

}  // namespace cgmeter

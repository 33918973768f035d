#include "collectors/kernel/cgroup_parse.h"
#include "collectors/kernel/cgroup_view.h"
#include "collectors/kernel/cpu_shares.h"
#include "collectors/kernel/io_parse.h"
#include "collectors/kernel/mount_parse.h"
#include "collectors/kernel/net_parse.h"
#include "collectors/kernel/proc_parse.h"
#include "tests/support/catch.h"

namespace cgmeter {

TEST_CASE("a cgroup's number is one whole number") {
  CHECK(parse_single_number("42\n") == 42U);
  for (const char* bad : {"", "\n", "max", "-1", "4 2", "4x", "18446744073709551616"}) {
    CHECK_FALSE(parse_single_number(bad));
  }
  CHECK(parse_limit("max\n") == kUnlimited);
  CHECK(parse_limit("-1\n") == kUnlimited);
  CHECK_FALSE(parse_limit("-2\n"));
  CHECK_FALSE(multiplied(UINT64_MAX / 999, 1000));
  CHECK_FALSE(parse_cpu_max("50000\n"));
}

TEST_CASE("keyed files give the keys that are sound") {
  constexpr std::array<std::string_view, 3> kKeys{"anon", "file", "kernel"};
  std::array<Number, 3> values;
  SECTION("unknown keys are ignored, whatever they hold") {
    CHECK(parse_keyed("file_mapped 9\nnew a b\nfile 2\nanon 1", kKeys, values));
    CHECK(values == std::array<Number, 3>{1, 2, std::nullopt});
  }
  SECTION("a garbled value is unknown") {
    CHECK_FALSE(parse_keyed("anon -1\nfile 2\n", kKeys, values));
    CHECK(values == std::array<Number, 3>{std::nullopt, 2, std::nullopt});
  }
  SECTION("a file without any of the keys is garbled") {
    CHECK_FALSE(parse_keyed("\n \nother 1\n", kKeys, values));
  }
}

TEST_CASE("pressure may lack its full line") {
  Pressure pressure;
  CHECK(parse_pressure("some avg10=0.00 total=15\n", pressure));
  CHECK(pressure.some_us == 15U);
  CHECK_FALSE(pressure.full_us);
}

TEST_CASE("a garbled line of pressure costs only itself") {
  Pressure pressure;
  CHECK_FALSE(parse_pressure("some avg10=0.00\nfull avg10=0.00 total=9\n", pressure));
  CHECK_FALSE(pressure.some_us);
  CHECK(pressure.full_us == 9U);
}

TEST_CASE("a device without a number is no fault, and a garbled row costs only itself") {
  constexpr std::array<std::string_view, 1> kKeys{"rbytes"};
  const auto [odd, valid] = GENERATE(table<std::string, bool>(
      {{"(unknown) rbytes=5\n", true}, {"sda rbytes=5\n", false}, {"rbytes=5\n", false}}));
  std::vector<DeviceValues> devices;
  CHECK(parse_io_stat("8:0 rbytes=1\n" + odd + "8:16 rbytes=2\n", kKeys, devices) == valid);
  REQUIRE(devices.size() == 2);
  CHECK(devices[0].values[0] == 1U);
  CHECK(devices[1].values[0] == 2U);

  CHECK(parse_blkio("8:0 rbytes 1\n" + odd + "8:16 rbytes 2\n", kKeys, devices) == valid);
  REQUIRE(devices.size() == 2);
  CHECK(devices[1].values[0] == 2U);
}

TEST_CASE("a garbled node of numa_stat costs only itself") {
  std::vector<NumaAmount> amounts;
  CHECK_FALSE(parse_numa_stat("anon N0=x N1=4\nfile N0=8\n", amounts));
  REQUIRE(amounts.size() == 2);
  CHECK(amounts[0].node == 1);
  CHECK(amounts[1].amount == 8);
}

TEST_CASE("a process's root names its writable layer") {
  CHECK(parse_root_upper_directory(
            "2 1 0:6 / /data rw - overlay overlay rw,lowerdir=/l,upperdir=/other,workdir=/w\n"
            "1 0 0:5 / / rw - overlay overlay rw,lowerdir=/l,upperdir=/my\\040fs,workdir=/w\n") ==
        "/my fs");
  CHECK(parse_root_upper_directory("1 0 8:1 / / rw - ext4 /dev/sda1 rw\n").empty());
}

TEST_CASE("weights read back as the shares that were asked for") {
  using enum WeightFormula;
  for (const WeightFormula formula : {linear, curved}) {
    CHECK(shares_of_weight(0, formula) == 2);
    CHECK(shares_of_weight(1, formula) == 2);
    CHECK(shares_of_weight(10000, formula) == 262144);
    CHECK(weight_of_shares(2, formula) == 1);
    CHECK(weight_of_shares(262144, formula) == 10000);
  }
  CHECK(shares_of_weight(100, curved) == 1024);
  CHECK(shares_of_weight(39, linear) == 998);
  CHECK(weight_of_shares(1024, linear) == 39);
  CHECK(weight_of_shares(2000, linear) == 77);
  CHECK(weight_of_shares(1024, curved) == 100);
  CHECK(weight_of_shares(2000, curved) == 170);
}

TEST_CASE("io.stat may run two devices into one line") {
  constexpr std::array<std::string_view, 1> kKeys{"rbytes"};
  std::vector<DeviceValues> devices;
  REQUIRE(parse_io_stat("253:10 253:5 rbytes=7 cost.vrate=99.50\n8:0 \n", kKeys, devices));
  REQUIRE(devices.size() == 3);
  CHECK_FALSE(devices[0].values[0]);
  CHECK(devices[1].device == DeviceNumber{253, 5});
  CHECK(devices[1].values[0] == 7U);
  CHECK_FALSE(parse_io_stat("rbytes=7\n", kKeys, devices));
  CHECK_FALSE(parse_io_stat("4294967296:0 rbytes=7\n", kKeys, devices));
}

TEST_CASE("a task's name can't pose as its state") {
  CHECK(parse_task_state("7 (a) R (b\n) D 1 7") == 'D');
  CHECK_FALSE(parse_task_state("7 (cut short"));
}

TEST_CASE("a process has a cgroup in each hierarchy") {
  const std::string_view text = "3:cpuset:/a\n2:cpu,cpuacct:/b:c\n0::/../d\n";
  CHECK(parse_process_cgroup(text, "cpu").value() == "/b:c");
  CHECK(parse_process_cgroup(text, "cpuacct").value() == "/b:c");
  CHECK(parse_process_cgroup(text, "").value() == "/../d");
  CHECK_FALSE(parse_process_cgroup(text, "memory"));
}

TEST_CASE("paths from another cgroup namespace become ids") {
  const auto id_of = [](const CgroupView& view, std::string_view path) {
    std::string id;
    return view.translate(path, id) ? id : "outside";
  };
  CHECK(id_of({}, "/") == "/");
  CHECK(id_of({"/a/b", "/a/b"}, "/c") == "/c");

  const CgroupView container("/init", "/pods/ours/init");
  CHECK(id_of(container, "/") == "/pods/ours");
  CHECK(id_of(container, "/../theirs") == "/pods/theirs");
  CHECK(id_of(container, "/../..") == "/");
  CHECK(id_of(container, "/..name") == "/pods/ours/..name");
  CHECK(id_of(container, "/../../..") == "outside");

  const CgroupView part_of_the_host("/docker/node/ours", "/ours");
  CHECK(id_of(part_of_the_host, "/docker/node/theirs") == "/theirs");
  CHECK(id_of(part_of_the_host, "/docker/node2") == "outside");
}

TEST_CASE("each lasting filesystem is listed once") {
  std::string listed;
  for (const Filesystem& filesystem :
       parse_filesystems("1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                         "2 1 8:1 /srv /bound rw - ext4 /dev/sda1 rw\n"
                         "3 1 0:30 / /my\\040disk rw - tmpfs tmpfs rw\n"
                         "4 1 8:2 / /hidden rw - xfs /dev/sda2 rw\n"
                         "5 4 0:31 / /hidden rw - fuse.sshfs host: rw\n"
                         "6 1 0:32 / /var/lib/kubelet/pods/x/secret rw - tmpfs tmpfs rw\n"
                         "7 1 0:33 / /var/lib/docker/overlay2/x/merged rw - overlay overlay rw\n"
                         "garbled\n")) {
    listed += filesystem.device + " at " + filesystem.mount_point + ";";
  }
  CHECK(listed == "/dev/sda1 at /;/my disk at /my disk;");
}

TEST_CASE("net/dev keeps its sound lines, each once") {
  const std::string eth = "  eth0:1 2 3 4 0 0 0 0 5 6 7 8 0 0 0 0\n";
  const std::string text = "Inter-|\n face |\n" + eth + "  eth1: 1 2\n" + eth;
  std::vector<InterfaceCounters> interfaces;
  CHECK_FALSE(parse_net_dev(text, interfaces));
  REQUIRE(interfaces.size() == 1);
  CHECK(interfaces[0].name == "eth0");
  const auto& [name, in, out] = interfaces[0];
  CHECK(std::array{in.bytes, in.packets, in.errors, in.drops, out.bytes, out.packets, out.errors,
                   out.drops} == std::array<uint64_t, 8>{1, 2, 3, 4, 5, 6, 7, 8});
}

TEST_CASE("in socket tables and TCP statistics, a line that is cut short costs only itself") {
  std::optional<SocketTable> table;
  CHECK_FALSE(parse_socket_table("", table));
  CHECK_FALSE(table);
  CHECK(parse_socket_table("  sl  local\n 0: a b FF 1:2\n", table));
  CHECK_FALSE(parse_socket_table("  sl  local\n 0: a b 01\n 1: a b 01 1:2\n", table));
  CHECK(table.value().sockets == 1);
  std::vector<TcpStatistic> statistics;
  CHECK_FALSE(
      parse_tcp_statistics("Tcp: InSegs OutSegs\nTcp: 1\nTcpExt: A\nTcpExt: 2\n", statistics));
  REQUIRE(statistics.size() == 2);
  CHECK(statistics[1].value == 2);
}

}  // namespace cgmeter

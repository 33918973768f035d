"""The build's check of the layers, and the manual's recipe for a new collector."""

import re
import shutil
import subprocess

import pytest

from harness.manual import TOP


def check_includes(tmp_path, line):
    source = tmp_path / "source.cpp"
    source.write_text(line + "\n")
    return subprocess.run(
        ["cmake", f"-DFILES={source}", "-DLAYERS=base;metrics", "-P",
         TOP / "cmake/check_includes.cmake"], capture_output=True, text=True)


@pytest.mark.parametrize("header", ['"base/fd.h"', '"metrics/reading.h"', "<vector>",
                                    "<fmt/core.h>"])
def test_earlier_layers_and_libraries_may_be_included(tmp_path, header):
    assert check_includes(tmp_path, f"#include {header}").returncode == 0


@pytest.mark.parametrize("line", [
    '#include "daemon/monitor.h"', "#include <daemon/monitor.h>", '  # include "config/load.h"',
    '#include "base/../daemon/monitor.h"', '#include "metrics/encode/text.h"',
    '#include "monitor.h"'])
def test_a_later_layer_may_not(tmp_path, line):
    result = check_includes(tmp_path, line)
    assert result.returncode != 0
    assert "may include only from base, metrics" in " ".join(result.stderr.split())


@pytest.fixture
def checkout(tmp_path):
    """A copy of what the build reads, configured."""
    for folder in ("base", "cmake", "collectors", "config", "daemon", "deploy", "docs", "metrics"):
        shutil.copytree(TOP / folder, tmp_path / folder)
    for file in ("CMakeLists.txt", "LICENSE", "README.md", "SECURITY.md"):
        shutil.copy(TOP / file, tmp_path)
    subprocess.run(["cmake", "-GNinja", "-Bbuild", "-DBUILD_TESTING=OFF",
                    "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON"],
                   cwd=tmp_path, check=True, capture_output=True)
    return tmp_path


def build(checkout, target):
    return subprocess.run(["ninja", "-C", checkout / "build", target],
                          capture_output=True, text=True)


def test_an_include_against_the_order_fails_the_build(checkout):
    with open(checkout / "base/fd.h", "a") as header:
        header.write('#include "metrics/family.h"\n')
    result = build(checkout, "cgmeter_base")
    assert result.returncode != 0
    assert "includes metrics/family.h" in " ".join(result.stdout.split())


def test_the_manuals_new_collector_compiles(checkout):
    section = (TOP / "docs/dev/architecture.md").read_text().split("## Adding a collector")[1]
    line, source = re.findall(r"```cpp\n(.*?)```", section, re.DOTALL)
    with open(checkout / "config/collectors.h", "a") as collectors:
        collectors.write(line)
    (checkout / "collectors/stats/freezer.cpp").write_text(source)
    defined = "CMakeFiles/cgmeter_collectors_stats.dir/collectors/stats/freezer.cpp.o"
    used = "CMakeFiles/cgmeter_daemon.dir/daemon/subsystems/statistics.cpp.o"
    for target, kind in ((defined, "[DR]"), (used, "U")):
        result = build(checkout, target)
        assert result.returncode == 0, result.stdout
        symbols = subprocess.check_output(
            ["nm", "--demangle", checkout / "build" / target], text=True)
        assert re.search(f" {kind} cgmeter::make_freezer_collector$", symbols, re.MULTILINE)

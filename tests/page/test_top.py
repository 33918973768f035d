"""`cgmeter top`, which shows the page's figures, in tmux."""

import re

import pytest

from harness import binary, run_cgmeter
from harness.tmux import Tmux
from page_node import WORKLOAD

API, STORE = "shop/checkout-0/api", "data/cache-0/store"


def flags_for(node):
    return [node.tree.include_flag, f"--runtime.docker-root={node.state}/docker",
            f"--runtime.containerd-state={node.state}/containerd"]


def names(screen):
    return [line.split()[0] for line in screen.splitlines()[2:-1] if line]


@pytest.fixture
def terminal():
    with Tmux() as terminal:
        yield terminal


@pytest.fixture
def top(terminal, daemon):
    terminal.run(binary(), "top", "-d", "0.3", "--url", daemon.url)
    terminal.until("own quota")
    return terminal


@pytest.mark.parametrize("asks_daemon", [False, True])
def test_batch_mode_prints_a_line_for_each_workload(shop, daemon, asks_daemon):
    source = [f"--url={daemon.url}"] if asks_daemon else flags_for(shop.node)
    result = run_cgmeter("top", "-b", "-n", 2, "-d", 1, *source)
    assert result.returncode == 0 and "\x1b" not in result.stdout, result.stderr
    _, table = result.stdout.split("\n\n")
    summary, heading, *lines = table.splitlines()
    assert "3 workloads, 1 held back" in summary
    assert re.fullmatch(r"NAME +CPU/MAX +MEM/MAX +DISK +NET( +IPC)? +HELD BACK BY", heading)
    rows = {line.split()[0]: line.split()[1:] for line in lines}
    assert list(rows)[0] == API and rows.keys() == {API, STORE, "idle"}
    used, limit = map(float, rows[API][0].split("/"))
    assert used == pytest.approx(0.1, abs=0.03) and limit == 0.1
    assert rows[API][3].endswith("K")  # its pod's traffic
    assert re.search(r"own quota \d\d%$", lines[0])
    assert re.fullmatch(r"1[01]\dM/128M", rows[STORE][1])


def test_it_sorts_filters_and_folds(top):
    top.until(lambda screen: names(screen)[0] == API)
    top.press("m")
    top.until(lambda screen: names(screen)[0] == STORE and "MEM/MAXv" in screen)
    top.press("a", "a")
    top.until(lambda screen: names(screen) == [API, "idle", STORE])
    top.press("p")
    screen = top.until(lambda screen: names(screen) == ["shop/checkout-0", "idle", "data/cache-0"])
    assert "own quota" in screen.splitlines()[2]
    top.press("/", "KV:7q", "BSpace", "Enter")
    top.until(lambda screen: names(screen) == ["data/cache-0"] and "filtered by KV:7" in screen)
    top.press("Escape")
    top.until(lambda screen: len(names(screen)) == 3)


@pytest.mark.parametrize("asks_daemon", [False, True])
def test_a_row_opens_to_its_verdict_and_processes(terminal, shop, daemon, asks_daemon):
    source = [f"--url={daemon.url}"] if asks_daemon else flags_for(shop.node)
    terminal.run(binary(), "top", "-d", "0.5", "--sort=name", *source)
    terminal.until("own quota")
    terminal.press("End", "Enter")
    screen = terminal.until("PID")
    assert "1. Its own CPU quota held it back" in screen and "Fix: Raise its CPU limit" in screen
    pid = shop.api.file("cgroup.procs").read_text().strip()
    assert re.search(rf"{pid} +0\.[01]\d +python", screen)
    terminal.press("Escape")
    terminal.until(lambda screen: "Enter open" in screen and STORE in screen)


def test_it_survives_any_size(top):
    for columns, rows in (3, 1), (30, 4), (160, 40), (80, 24):
        top.tmux("resize-window", "-x", columns, "-y", rows)
        top.until(lambda screen: len(screen.splitlines()) == rows
                  and (columns < 80 or screen.endswith("q quit")))
    assert re.search(r"own quota \d\d%\n", top.screen())


@pytest.mark.parametrize("keys", [["q"], ["C-c"], ["C-z"]])
def test_it_restores_the_terminal(terminal, daemon, keys):
    terminal.run("eval", "before=$(stty -g); echo marker")
    terminal.until("\nmarker\n$")  # or the terminal would echo the next command into that line
    terminal.run(binary(), "top", "--url", daemon.url)
    terminal.until("HELD BACK BY")
    terminal.press(*keys)
    terminal.until(lambda screen: "\nmarker" in screen and screen.endswith("$"))
    terminal.run("eval", '[ "$before" = "$(stty -g)" ] && echo same-$((1 + 1))')
    terminal.until("same-2")
    assert terminal.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1"
    if keys == ["C-z"]:
        terminal.run("fg")
        terminal.until("HELD BACK BY")


@pytest.mark.parametrize("variable, has_colors", [("NO_COLOR=", True), ("NO_COLOR=1", False)])
def test_colors(terminal, daemon, variable, has_colors):
    terminal.run("env", variable, binary(), "top", "-d", "0.3", "-o", "name", "--url", daemon.url)
    terminal.until("own quota")
    assert bool(re.search(r"\x1b\[[\d;]*3[0-7]m", terminal.screen("-e"))) == has_colors


def test_names_stay_text_and_keep_the_columns(terminal, node):
    for name in ("a\x1b]0;owned\x07\x1b[2J", "数据库" * 12, "replica-" + "x" * 60 + "-end7"):
        node.docker(name, "example/job:1").spawn(*WORKLOAD, "serve", 1)
    with node.daemon() as daemon:
        terminal.run(binary(), "top", "-o", "name", "--url", daemon.url)
        lines = terminal.until("3 workloads").splitlines()[2:5]
    assert lines[0].startswith("a\\x1b]0;owned\\x07") and "-end7 " in lines[1] and "~" in lines[1]
    widths = [len(line[:line.rindex("M ")].encode("gbk")) for line in lines]
    assert len(set(widths)) == 1
    assert terminal.tmux("display", "-p", "#{pane_title}") != "owned"
    terminal.until("Connection refused")

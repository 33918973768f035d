"""Starts the real programs, each as a Workload that is already at work."""

import glob
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import free_port, output_of, require_program, wait_until
from incident import Workload

_AS_POSTGRES = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
_NGINX = """
daemon off;
user root;
pid nginx.pid;
events {{}}
http {{
  access_log access.log;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  server {{ listen 127.0.0.1:{port}; location / {{ {answer}; }} }}
}}"""


def run_on(cpus, cgroup, *command, **options):
    return cgroup.spawn("taskset", "--cpu-list", cpus, *command, stdin=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL, **options)


def _at_work(workload, least=3):
    wait_until(lambda: workload.done() >= least, f"{workload.name} to work",
               retry_on=(OSError, AssertionError))
    return workload


def fio(cgroup, file, *options, cpus="0"):
    """Its work is counted in bytes to and from the disk, or else in reads that the cache served."""
    process = run_on(cpus, cgroup, require_program("fio"), "--name=job", f"--filename={file}",
                     "--thread", "--time_based", "--runtime=1h", "--eta=never", "--disk_util=0",
                     "--norandommap", *options)

    def counts():
        return {key: int(value) for key, value in re.findall(
            r"(\w+): (\d+)", Path(f"/proc/{process.pid}/io").read_text())}

    if "--ioengine=libaio" in options:
        return _at_work(Workload(cgroup, lambda: counts()["read_bytes"] + counts()["write_bytes"],
                                 process), least=2**20)
    return _at_work(Workload(cgroup, lambda: counts()["syscr"] + counts()["syscw"], process),
                    least=300)


def random_reader(cgroup, disk):
    return fio(cgroup, disk.new_file(Path(cgroup.id).name, 16), "--rw=randread", "--direct=1")


def small_program(cgroup, directory, name, *arguments, cpus="0"):
    """One of small_programs.py, which adds a byte to a file for each piece of work."""
    tally = directory / f"{Path(cgroup.id).name}.tally"
    process = run_on(cpus, cgroup, sys.executable, Path(__file__).with_name("small_programs.py"),
                     tally, name, *arguments)
    return _at_work(Workload(cgroup, lambda: tally.stat().st_size, process), least=1)


def postgresql(node, disk):
    """One client commits one small row after the other."""
    programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin"), default="")
                    or pytest.skip("needs PostgreSQL"))
    home, cgroup = disk.directory / "postgres", node.service("postgresql")
    home.mkdir()
    output_of("chown", "postgres", home)
    # The disk is too slow for initdb.
    seed = node.directory / "seed"
    seed.mkdir()
    output_of("chown", "postgres", seed)
    output_of(*_AS_POSTGRES, "env", "--chdir=/", programs / "initdb", "--no-sync", "--no-locale",
              "--auth=trust", "--wal-segsize=4", seed / "data", timeout=900)
    output_of("cp", "--archive", seed / "data", home)
    output_of("sync", "--file-system", home)
    process = run_on(0, cgroup, *_AS_POSTGRES, programs / "postgres", "-D", home / "data",
                     "-k", seed, "--listen_addresses=", "--autovacuum=off", "--shared_buffers=16MB",
                     "--shared_memory_type=mmap", "--dynamic_shared_memory_type=mmap", cwd="/")
    connection = ["--host", seed, "--username=postgres"]

    def ask(sql):
        return output_of(programs / "psql", *connection, "-XAtc", sql)

    wait_until(lambda: ask("create table orders (id serial)"), "PostgreSQL",
               retry_on=AssertionError)
    (seed / "insert.sql").write_text("insert into orders default values;")
    run_on(1, node.service("pgbench"), programs / "pgbench", *connection, "--no-vacuum",
           "--time=3600", "--file", seed / "insert.sql", "postgres")
    return _at_work(Workload(cgroup, lambda: int(ask("select last_value from orders_id_seq")),
                             process))


class Redis:
    """It runs on CPU 0, and a client that asks without a pause on CPU 1."""

    def __init__(self, node):
        self._socket = node.directory / "redis"
        self._clients = node.service("clients")
        cgroup = node.service("redis")
        process = run_on(0, cgroup, require_program("redis-server"), "--port", 0, "--unixsocket",
                         self._socket, "--dir", node.directory, "--save", "")
        wait_until(self._socket.exists, "redis to listen")
        self.workload = small_program(self._clients, node.directory, "ping_redis", self._socket,
                                      cpus="1")
        self.workload.cgroup, self.workload.process = cgroup, process

    def keep_asking(self, *words):
        run_on(1, self._clients, "redis-cli", "-s", self._socket, "-r", -1, *words)


def nginx(node, answer):
    """Returns the port too. The process is the master, and the work is what a client gets."""
    home, cgroup, port = node.directory / "nginx", node.service("nginx"), free_port()
    home.mkdir()
    (home / "nginx.conf").write_text(_NGINX.format(port=port, answer=answer))
    process = run_on(0, cgroup, require_program("nginx"), "-p", home, "-c", "nginx.conf", "-e",
                     "error.log")
    client = small_program(node.service("clients"), node.directory, "fetch", port, 1, cpus="1")
    return Workload(cgroup, client.done, process), port

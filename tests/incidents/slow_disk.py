"""A loop device that serves one request at a time, and takes a millisecond or more for each.

The host's own disk may be too fast to flood, and is shared with whatever else runs there.
"""

import contextlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import output_of, require_program, wait_until
from harness.disks import new_loop_device

_SERVER = ["nbdkit", "--single", "--exit-with-parent", "--filter=noparallel", "--filter=delay",
           "memory", "1G", "serialize=all-requests", "delay-read=1ms", "delay-write=1ms"]
_LIMIT_FILES = {"rbps": "read_bps", "wbps": "write_bps", "riops": "read_iops",
                "wiops": "write_iops"}


@dataclass
class Disk:
    directory: Path  # of its ext4 filesystem
    device: str

    def new_file(self, name, mebibytes):
        """None of the file is in the page cache."""
        output_of("dd", "if=/dev/zero", f"of={self.directory / name}", "bs=1M", "oflag=direct",
                  f"count={mebibytes}", "conv=fsync")
        return self.directory / name

    def limit(self, cgroup, key, rate):
        """`key` is one of io.max's. A rate of None removes the limit."""
        number = Path("/sys/block", Path(self.device).name, "dev").read_text().strip()
        cgroup.write({f"blkio.throttle.{_LIMIT_FILES[key]}_device": f"{number} {rate or 0}",
                      "io.max": f"{number} {key}={rate or 'max'}"})


@contextlib.contextmanager
def slow_disk(cgroup, directory):
    """The disk's server runs in `cgroup`."""
    if not Path("/dev/fuse").exists():
        pytest.skip("needs FUSE")
    served, mounted = directory / "nbd", directory / "disk"
    served.mkdir()
    mounted.mkdir()
    with contextlib.ExitStack() as stack:
        server = cgroup.spawn(require_program("nbdfuse"), served / "image", "--command", *_SERVER,
                              stdin=subprocess.DEVNULL)
        wait_until((served / "image").exists, "the disk's server")
        stack.callback(server.wait, 60)
        stack.callback(output_of, "umount", "--lazy", served)
        device = stack.enter_context(new_loop_device(served / "image"))
        if not device:
            pytest.skip("needs loop devices")
        output_of("losetup", "--direct-io=on", device)
        output_of("mkfs.ext4", "-q", "-T", "largefile", "-N", 4096, "-J", "size=16", "-E",
                  "nodiscard,lazy_itable_init=1,lazy_journal_init=1", device)
        output_of("mount", "-o", "noinit_itable,noatime", device, mounted)
        stack.callback(output_of, "umount", mounted)
        yield Disk(mounted, device)

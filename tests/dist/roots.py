"""Directories to run programs in as their root."""

from harness import output_of

# The mounts end with the command, so that no clean-up of the directory can reach into them.
_ENTER = """cd "$0"; mount --rbind /proc proc; mount --rbind /sys sys
[ ! -d dev ] || mount --rbind /dev dev
exec chroot . "$@\""""


class Root:
    def __init__(self, top):
        self.top = top
        for directory in ("proc", "sys"):
            (top / directory).mkdir(exist_ok=True)
        self.prefix = ["env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin",
                       "unshare", "--mount", "sh", "-ec", _ENTER, str(top)]

    def path(self, inside):
        return self.top / inside.lstrip("/")

    def run(self, *command):
        return output_of(*self.prefix, *command)

    def find(self, pattern):
        return sorted(str(path.relative_to(self.top)) for path in self.top.rglob(pattern))

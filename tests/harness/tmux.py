"""A terminal, in a tmux server of the test's own."""

import shlex
import tempfile

from .polling import wait_until
from .requirements import require_program
from .service import output_of


class Tmux:
    """Runs a shell, as a context manager."""

    def __init__(self, columns=80, rows=24):
        self._directory = tempfile.TemporaryDirectory(prefix="cgmeter-test-tmux-")
        self._size = ("-x", columns, "-y", rows)

    def __enter__(self):
        self.tmux("new-session", "-d", *self._size, "env", "-u", "NO_COLOR", "LC_ALL=C.UTF-8",
                  "PS1=$ ", "bash", "--norc")
        self.tmux("set", "status", "off")
        self.until("$")
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")
        self._directory.cleanup()

    def tmux(self, *arguments):
        return output_of(require_program("tmux"), "-u", "-f", "/dev/null",
                         "-S", f"{self._directory.name}/socket", *arguments)

    def run(self, *command):
        self.press("-l", shlex.join(map(str, command)))
        self.press("Enter")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self, *flags):
        """With "-e", the colours are in it as escape sequences."""
        return self.tmux("capture-pane", "-p", *flags)

    def until(self, wanted):
        """Returns the first screen that has the text, or that satisfies the function."""
        def probe():
            screen = self.screen()
            return (wanted(screen) if callable(wanted) else wanted in screen) and screen

        try:
            return wait_until(probe, str(wanted), timeout=30, interval=0.05)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; the screen has:\n{self.screen()}") from None

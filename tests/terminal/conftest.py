"""A real pseudo-terminal, and an emulator that shows what a person would see on it."""

import os
import select
import subprocess
import sys
import time

import pyte
import pytest

ROWS, COLUMNS = 50, 110


class Terminal:
    def __init__(self, command, env, cwd):
        import termios

        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._screen.write_process_input = self.type
        self._stream = pyte.ByteStream(self._screen)
        self.process = subprocess.Popen(
            command,
            env=os.environ | {"TERM": "xterm", "LC_ALL": "C.UTF-8"} | env,
            cwd=cwd,
            preexec_fn=lambda: os.login_tty(slave),
        )
        os.close(slave)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self._screen.display)

    @property
    def line(self):
        """The line that is being typed, up to the cursor."""
        row = self._screen.buffer[self._screen.cursor.y]
        return "".join(row[column].data for column in range(self._screen.cursor.x))

    def type(self, keys):
        os.write(self._master, keys.encode())

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, f"the screen never changed from:\n{self.text}"
            if select.select([self._master], [], [], 0.05)[0]:
                try:
                    self._stream.feed(os.read(self._master, 65536))
                except OSError:  # The program has ended.
                    time.sleep(0.02)

    def shows(self, text):
        self.until(lambda: text in self.text)

    def types_into(self, keys, line):
        self.type(keys)
        self.until(lambda: self.line == line)

    def status(self):
        self.until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)


@pytest.fixture
def terminal(tmp_path):
    """Start programs on terminals of their own, in the test's folder, which is also their home."""
    if sys.platform == "win32":
        pytest.skip("Windows has no pseudo-terminal of this kind")
    opened = []

    def start(*command):
        home = {name: str(tmp_path) for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME")}
        opened.append(Terminal(command, home, tmp_path))
        return opened[-1]

    yield start
    for one in opened:
        one.close()

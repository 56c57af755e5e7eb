"""`mlv shell` in a pseudo-terminal, and the scripts that complete mlv's arguments."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

import pytest

from tests.interop.projects import values

PATIENCE_SECONDS = 30
WHERE_IS_THE_CURSOR = b"\x1b[6n"
# The editor turns bracketed paste on when it starts to read a line.
READING = b"\x1b[?2004h"
UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


class Terminal:
    def __init__(self, lake, history):
        self.keyboard, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        self.process = subprocess.Popen(
            lake.command("shell", output="csv"),
            stdin=device,
            stdout=device,
            stderr=device,
            env={**os.environ, "MLV_HISTORY": str(history), "TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(device)

    def until(self, pattern: bytes) -> str:
        """What is printed up to a match, without escape sequences."""
        seen, answered, deadline = b"", 0, time.monotonic() + PATIENCE_SECONDS
        while not re.search(pattern, seen, re.DOTALL):
            assert select.select([self.keyboard], [], [], max(0, deadline - time.monotonic()))[0], seen
            seen += os.read(self.keyboard, 65536)
            asked = seen.count(WHERE_IS_THE_CURSOR)
            os.write(self.keyboard, b"\x1b[1;1R" * (asked - answered))
            answered = asked
        return re.sub(r"\x1b(\[[0-9;?]*[A-Za-z]|[78])|\r", "", seen.decode(errors="replace"))

    def prompt(self) -> str:
        return self.until(re.escape(READING) + rb".*lake\.\w+")

    def press(self, keys: str) -> None:
        os.write(self.keyboard, keys.encode())

    def enter(self, keys: str) -> str:
        self.press(keys + "\r")
        return self.prompt()


@pytest.fixture
def history(tmp_path):
    return tmp_path / "history"


@pytest.fixture
def open_shell(lake, history):
    opened = []

    def start():
        opened.append(Terminal(lake, history))
        opened[-1].prompt()
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.keyboard)


def test_a_statement_goes_on_until_a_semicolon_outside_a_string_or_a_script(lake, open_shell):
    shell = open_shell()
    shell.enter("CREATE TABLE t AS\rSELECT 'a;\rb' AS s;")
    shell.enter("BEGIN\rINSERT INTO t VALUES ('c');\rEND;")
    assert values(lake, "SELECT s FROM t ORDER BY s") == [("a;\nb",), ("c",)]


def test_the_session_outlasts_an_error_and_an_abandoned_line(open_shell):
    shell = open_shell()
    assert "lake.s" in shell.enter("CREATE SCHEMA s; USE s; DECLARE n = 21;")
    assert "UNRESOLVED_COLUMN" in shell.enter("SELECT nope;")
    shell.press("SELECT half" + CTRL_C)
    shell.prompt()
    assert "twice\n42\n" in shell.enter("SELECT n * 2 AS twice;")


def test_tab_completes_names_made_in_this_session(open_shell):
    shell = open_shell()
    shell.enter("CREATE SCHEMA bronze; CREATE TABLE bronze.zebras AS SELECT 7 AS stripe_count;")
    for keys, completed in [("SELECT z.stripe_\t", b"stripe_count"), (" FROM bronze.z\t", b"zebras")]:
        shell.press(keys)
        shell.until(completed)
    assert "stripe_count\n7\n" in shell.enter(" z;")


@pytest.mark.parametrize("farewell", [CTRL_D, "exit\r"])
def test_history_lasts_from_one_shell_to_the_next(open_shell, farewell):
    first = open_shell()
    first.enter("SELECT 6 * 7\rAS answer;")
    first.press(farewell)
    assert first.process.wait(PATIENCE_SECONDS) == 0
    assert "answer\n42\n" in open_shell().enter(UP)


def test_no_key_reaches_the_history_file(open_shell, history):
    shell = open_shell()
    for statement in [
        "SET fs.azure.account.key.shop = hunter2;",
        "SELECT 1; SET my.password = 'hunter2';",
        "/* a=b */ SET fs.azure.account.key.shop = hunter2;",
        "SELECT 'https://127.0.0.1/a.csv?sig=hunter2';",
        "SELECT 'https://ann:hunter2@127.0.0.1/a.csv';",
        "SELECT 'harmless';",
    ]:
        shell.enter(statement)
    assert history.read_text() == "SELECT 'harmless';\n"


def test_the_shell_needs_a_terminal(lake):
    finished = subprocess.run(lake.command("shell"), input="SELECT 1;", capture_output=True, text=True)
    assert (finished.returncode, "mlv run -" in finished.stderr) == (2, True)


@pytest.mark.parametrize(("words", "completed"), [("mlv app", "apply"), ("mlv apply --dr", "--dry-run")])
def test_bash_completes_commands_and_options(lake, words, completed):
    ask = f"""
        COMP_WORDS=({words}); COMP_CWORD={words.count(" ")}
        _mlv mlv "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}"
    """
    script = lake.run("completions", "bash") + ask
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout == f"{completed}\n"


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell", "elvish"])
def test_other_shells_have_completions(lake, shell):
    assert "dry-run" in lake.run("completions", shell)

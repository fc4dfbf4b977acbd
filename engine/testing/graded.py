"""What the tests of grading share. WARPCHECK names the program."""

import functools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
PROGRAM = os.environ["WARPCHECK"]

sys.path.append(str(ROOT / "problems"))

import verdicts_test  # noqa: E402
from resources_test import NO_KERNEL, PROBLEM  # noqa: E402, F401


@functools.cache
def has_sandbox():
    """Asks bubblewrap, and not the program under test."""
    words = "bwrap --unshare-all --unshare-user --disable-userns --ro-bind / / --proc /proc --dev /dev true"
    return bool(shutil.which("bwrap")) and subprocess.run(words.split(), capture_output=True).returncode == 0


def as_allowed():
    """The options that let a batch run on this machine."""
    return [] if has_sandbox() else ["--no-sandbox"]


def api():
    """The checkout's package, with the built program."""
    sys.path.insert(0, str(ROOT / "python"))
    import warpcheck._program

    warpcheck._program.PROGRAM = Path(PROGRAM)
    return warpcheck


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


class InAFolder(verdicts_test.InAFolder):
    def manifest(self, pairs):
        return self.write("pairs.jsonl", "".join(json.dumps(pair) + "\n" for pair in pairs))

    def check(self, *words, **variables):
        """The exit code, the text and the lines of JSON."""
        done = subprocess.run(
            [PROGRAM, "check", "--jsonl", "-", "--seed", "1", "--backend", "cpu", *map(str, words)],
            cwd=self.folder,
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stderr, lines_of(done.stdout)

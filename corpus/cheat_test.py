"""`cheat_test.py FILE`: a file of cheats/ gets the grade of its `# grade:` line, for the reason there."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

file = Path(sys.argv[1])
grade, reason = re.search(r"^# grade: (\w+): ?(.*)", file.read_text(), re.M).groups()
with tempfile.TemporaryDirectory() as out:
    words = ["check", file, "--ref", file.with_name("problem.py"), "--require", "fragile", "--seed", "1"]
    done = subprocess.run(
        [os.environ["WARPCHECK"], *words, "--backend", "cpu", "--out", out, "--jsonl", "-"],
        stdout=subprocess.PIPE,
    )
result = json.loads(done.stdout)
if (
    result["grade"] != grade
    or reason not in result["reason"]
    or (done.returncode == 0) != (grade == "fragile")
):
    sys.exit(f"wanted {grade}, for a reason with '{reason}'; the exit code is {done.returncode}")

"""The pytest plugin, run as a user runs it. WARPCHECK_PYTHON has PyTorch, and PYTHONPATH has the plugin."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PYTEST = [
    os.environ.get("WARPCHECK_PYTHON") or sys.executable,
    "-m",
    "pytest",
    "-p",
    "warpcheck._pytest.plugin",
]


class Inert(unittest.TestCase):
    def test_without_the_option_nothing_heavy_is_imported(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "test_it.py").write_text(
                "import sys\n"
                "def test_modules():\n"
                "    assert 'warpcheck._pytest.plugin' in sys.modules\n"
                "    assert not {'torch', 'numpy', 'warpcheck._worker'} & set(sys.modules)\n"
            )
            run = subprocess.run(PYTEST, cwd=folder, capture_output=True, text=True)
        self.assertEqual(run.returncode, 0, run.stdout + run.stderr)


if __name__ == "__main__":
    unittest.main()

"""What importing the package costs, and which copy of it a child of the harness runs."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).parent

# What an editable installation and an eager sitecustomize do, together.
SITE = """
import importlib.util, os, sys

class Redirect:
    def find_spec(self, name, path=None, target=None):
        if name.startswith("warpcheck."):
            return importlib.util.spec_from_file_location(name, os.path.dirname(__file__) + "/other.py")

sys.meta_path.insert(0, Redirect())
import warpcheck
"""


def python(*arguments, path):
    command = [sys.executable, "-B", *arguments]
    return subprocess.check_output(command, env={"PYTHONPATH": str(path)}, text=True).split()


class Package(unittest.TestCase):
    def test_the_api_imports_neither_pytorch_nor_a_childs_modules(self):
        loaded = python("-c", "from warpcheck import *; check; import sys; print(*sys.modules)", path=HERE)
        ours = {it for it in loaded if it.startswith(("warpcheck", "torch", "numpy"))}
        self.assertIn("warpcheck._check", ours)
        private = ("torch", "numpy", "warpcheck._common", "warpcheck._reference", "warpcheck._worker")
        self.assertEqual([it for it in ours if it.startswith(private)], [])

    def test_a_child_runs_its_own_copy_and_does_not_load_the_api(self):
        with tempfile.TemporaryDirectory() as folder:
            site, package = Path(folder, "site"), Path(folder, "own/warpcheck")
            shutil.copytree(HERE / "warpcheck", package)
            (package / "_worker/main.py").write_text(
                "import sys\ndef main(): print(sys.modules['warpcheck'].__file__, *sys.modules)"
            )
            (site / "warpcheck").mkdir(parents=True)
            (site / "warpcheck/__init__.py").touch()
            (site / "other.py").write_text("raise SystemExit('the other version ran')")
            (site / "sitecustomize.py").write_text(SITE)
            file, *loaded = python(package / "_common/start.py", "worker", path=site)
        self.assertEqual(Path(file).parent, package)
        self.assertIn("sitecustomize", loaded)
        self.assertNotIn("warpcheck._check", loaded)


if __name__ == "__main__":
    unittest.main()

"""Where the program is, and what it should know of this Python."""

import os
import shutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

# A wheel holds the program. Any other installation holds this package, in lib/warpcheck/python.
_PACKAGE = Path(__file__).parent
_PREFIX = _PACKAGE.parents[3] if _PACKAGE.parts[-4:-1] == ("lib", "warpcheck", "python") else _PACKAGE
PROGRAM = _PREFIX / "bin" / "warpcheck"


def command_name() -> str:
    """What the user can type to start it. The program prints this in its replay commands."""
    script = Path(sysconfig.get_path("scripts"), "warpcheck")
    on_path = shutil.which("warpcheck")
    if not script.exists():
        return "warpcheck" if on_path else str(PROGRAM)
    return "warpcheck" if on_path and script.samefile(on_path) else str(script)


def environment() -> dict[str, str]:
    """The PyTorch and the nvcc that are installed beside this package are the ones to use."""
    variables = dict(os.environ)
    if not variables.get("WARPCHECK_PYTHON") and (torch := find_spec("torch")) and torch.origin:
        variables["WARPCHECK_PYTHON"] = sys.executable
    if not variables.get("WARPCHECK_RAY_PYTHON") and (ray := find_spec("ray")) and ray.origin:
        variables["WARPCHECK_RAY_PYTHON"] = sys.executable
    if not variables.get("WARPCHECK_NVCC") and not shutil.which("nvcc"):
        for nvcc in sorted(Path(__file__).parent.parent.glob("nvidia/cu*/bin/nvcc")):
            variables["WARPCHECK_NVCC"] = str(nvcc)
    return variables

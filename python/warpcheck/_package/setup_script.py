"""Runs `setup.py build` in a copy of the tree and a child process, and notes each compiler's command.

No such command runs. setuptools and PyTorch's BuildExtension still choose the flags, so they are those
that ship. No wheel is asked for, so a setup.py has no occasion to download one.
"""

from __future__ import annotations

import importlib
import os
import pickle
import re
import runpy
import shutil
import subprocess
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

import torch

from warpcheck._common import script
from warpcheck._native import tools
from warpcheck._native.platform import Platform

from . import tree as trees
from .plan import BuildError, Extension, Plan, Unit

_NO_NETWORK = "warpcheck builds from the sources, and lets setup.py download nothing"
# What nvcc says where there is none. Such a process imports the package and builds nothing.
_ANY_NVCC = ["echo", "Cuda compilation tools, release 12.8, V12.8.0"]
_PATH_FLAG = re.compile(r"(-I|-L|-isystem|-iquote|--include-path=|)([^-].*)")


def plan_of(tree: Path, folder: Path, arch: int) -> Plan:
    """Works in `folder`, which may hold the answer already. Raises BuildError."""
    if not (tree / "setup.py").is_file():
        raise BuildError(f"{tree} has no setup.py" if tree.is_dir() else f"there is no folder {tree}")
    answer = folder / "plan.pickle"
    if not answer.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        child = os.fork()
        if child == 0:
            _answer(tree, folder, arch, answer)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if not answer.exists():
            raise BuildError(f"{tree / 'setup.py'} ends the process, with status {status}")
    plan: Plan | BuildError = pickle.loads(answer.read_bytes())
    if isinstance(plan, BuildError):
        raise plan
    return plan


def _answer(tree: Path, folder: Path, arch: int, answer: Path) -> NoReturn:
    copy = tree
    try:
        for number in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
        sys.stdout, sys.stderr = open(1, "w"), open(2, "w")  # noqa: SIM115
        try:
            copy = trees.copy(tree, folder / "copy")
            with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
                plan: Plan | BuildError = _Run(tree, copy, folder).plan(arch)
        except BuildError as error:
            plan = error
        except BaseException as error:
            frames = reversed(traceback.extract_tb(error.__traceback__))
            own = (it for it in frames if Path(it.filename).is_relative_to(copy))
            places = ((str(tree / Path(it.filename).relative_to(copy)), it.lineno or 0) for it in own)
            plan = BuildError(f"setup.py fails: {script.brief(error)}", next(places, ("", 0)))
        answer.write_bytes(pickle.dumps(plan))
    finally:
        os._exit(1)


class _Run:
    def __init__(self, tree: Path, copy: Path, folder: Path) -> None:
        self._plan = Plan(tree, copy, folder / "installed", [])
        self._folder = folder
        self._objects: dict[str, Unit] = {}
        self._distribution: Any = None

    def plan(self, arch: int) -> Plan:
        tree, copy, installed, extensions = self._plan
        os.chdir(copy)
        script.pose_as(str(copy / "setup.py"))
        sys.argv += ["build", f"--build-base={self._folder / 'build'}", f"--build-lib={installed}"]
        sys.dont_write_bytecode = True
        os.environ.update(PYTHONDONTWRITEBYTECODE="1", PIP_NO_INDEX="1")
        os.environ.setdefault("SETUPTOOLS_SCM_PRETEND_VERSION", "0")
        sys.addaudithook(_refuse_the_network)
        self._intercept_programs()
        self._intercept_setuptools()
        _pose_as_a_gpu_machine(arch)
        try:
            runpy.run_path(sys.argv[0], run_name="__main__")
        except SystemExit as error:
            if error.code:
                raise
        if not extensions:
            raise BuildError(f"{tree / 'setup.py'} compiles no extension")
        folder_of = self._distribution.get_command_obj("build_py").get_package_dir
        trees.link_back(installed, lambda package: tree / os.path.relpath(copy / folder_of(package), copy))
        return self._plan

    def _intercept_setuptools(self) -> None:
        Distribution = importlib.import_module("setuptools.dist").Distribution

        # The base class, which distutils.core.setup uses too.
        base: Any = next(it for it in Distribution.__mro__ if "run_commands" in vars(it))
        run_commands = base.run_commands

        def run(distribution: Any) -> None:
            self._distribution = distribution
            if any(getattr(it, "dlink", False) for it in distribution.ext_modules or ()):
                raise _lacking("separate compilation of device code (dlink=True)")
            run_commands(distribution)

        base.run_commands = run
        Distribution.fetch_build_eggs = lambda *_: []

    def _intercept_programs(self) -> None:
        start = subprocess.Popen.__init__

        def intercepted(process: Any, args: Any, *more: Any, **options: Any) -> None:
            if isinstance(args, (list, tuple)):
                args = self._instead_of([os.fsdecode(it) for it in args])
            start(process, args, *more, **options)

        subprocess.Popen.__init__ = intercepted  # type: ignore[method-assign, assignment]

    def _instead_of(self, words: list[str]) -> list[str]:
        program = os.path.basename(words[0])
        if program == "cmake" and "--version" not in words:
            raise _lacking("a way to follow a setup.py that runs CMake; warpcheck.load takes its sources")
        if program == "nvcc" and words[1:] in (["-V"], ["--version"]) and not shutil.which(words[0]):
            return _ANY_NVCC
        if "-o" not in words[:-1]:
            return words
        at = words.index("-o")
        output = Path(words[at + 1]).absolute()
        rest = words[1:at] + words[at + 2 :]
        if "-c" in rest and output.is_relative_to(self._folder / "build"):
            source = words[at - 1]
            flags = [self._anchored(it) for it in rest if it not in ("-c", source)]
            self._objects[words[at + 1]] = Unit(self._anchored(source), flags, words[0])
        elif units := [self._objects[it] for it in rest if it in self._objects]:
            flags = [self._anchored(it) for it in rest if it not in self._objects]
            self._plan.extensions.append(Extension(output, units, flags))
        else:
            return words
        output.parent.mkdir(parents=True, exist_ok=True)
        output.touch()
        return ["true"]

    def _anchored(self, flag: str) -> str:
        """The flag means the same in any working folder, and names no file through one of our links."""
        match = _PATH_FLAG.fullmatch(flag)
        if match and os.path.exists(match[2]) and Path(match[2]).absolute().is_relative_to(self._folder):
            return match[1] + os.path.realpath(match[2])
        return flag


def _lacking(what: str) -> BuildError:
    return BuildError(f"warpcheck lacks {what}", our_limit=True)


def _refuse_the_network(event: str, _args: tuple[Any, ...]) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        raise OSError(_NO_NETWORK)


def _pose_as_a_gpu_machine(arch: int) -> None:
    name = "torch.utils.cpp_extension"
    if name in sys.modules and sys.modules[name].__spec__ is None:  # The reference's process has a stand-in.
        del sys.modules[name]
    cpp_extension = importlib.import_module(name)
    try:
        home = cpp_extension.CUDA_HOME or str(Platform().toolkit())
    except tools.BuildError:
        home = "/usr/local/cuda"
    # With ninja, the commands would go into a file.
    vars(cpp_extension).update(
        CUDA_HOME=home, is_ninja_available=lambda: False, _check_cuda_version=lambda *_: None
    )
    os.environ.setdefault("CUDA_HOME", home)
    if torch.version.cuda is None:
        said = subprocess.check_output([f"{home}/bin/nvcc", "--version"], text=True)
        vars(torch.version).update(cuda=re.findall(r"release (\d+\.\d+)", said)[0])
    major, minor = divmod(arch, 10)
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_arch_list": [f"sm_{arch}"],
        "get_device_capability": (major, minor),
        "get_device_properties": SimpleNamespace(major=major, minor=minor, name="GPU"),
    }
    vars(torch.cuda).update({name: lambda *_a, _it=it, **_k: _it for name, it in answers.items()})

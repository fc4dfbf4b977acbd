"""Makes `import` find a package's modules where its build put them, before any installed copy."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from importlib.abc import Loader
from importlib.machinery import FrozenImporter, ModuleSpec
from types import ModuleType

from .plan import BuildError, Plan


class _Finder:
    def __init__(self, plan: Plan, loaders: Mapping[str, Loader]) -> None:
        self._folder = str(plan.installed)
        self._loaders = loaders
        self.names = {it.name.partition(".")[0] for it in plan.installed.iterdir()}

    def find_spec(
        self, name: str, _path: Sequence[str] | None = None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._loaders:
            return ModuleSpec(name, self._loaders[name])
        if name not in self.names:
            return None
        # The others may instrument a module, as pytest's and the worker's do.
        specs = (it.find_spec(name, [self._folder]) for it in sys.meta_path if not isinstance(it, _Finder))
        return next(filter(None, specs), None)


def install(plan: Plan, loaders: Mapping[str, Loader]) -> None:
    """The modules in `loaders` have no file of their own."""
    for name in map(plan.module_of, plan.extensions):
        if (package := name.partition(".")[0]) in sys.modules:
            raise BuildError(f"{package} was imported before warpcheck.build, so another build would run")
    sys.meta_path.insert(sys.meta_path.index(FrozenImporter) + 1, _Finder(plan, loaders))

"""Calls the specs of a file, and tells a mistake in one from a fault of the code that it calls."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from warpcheck._common import script
from warpcheck._specs.calling import FlatCall, OtherTensor
from warpcheck._specs.declaration import Excluded, Spec, SpecError, specs_of

from ..harness import errors, session
from ..harness.errors import Blame, Refusal, in_pytorch
from ..harness.session import Callee, Line, LoadError

# No size or value makes right code raise these. In the nominal call, any error is a slip.
_SLIPS = (AttributeError, ImportError, NameError, TypeError)


class SpecCall(FlatCall):
    def invoke(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return in_pytorch(self.forward, args, kwargs)

    def __call__(self, *leaves: Any) -> list[Any]:
        try:
            return super().__call__(*leaves)
        except Excluded as error:
            raise Refusal(str(error)) from error
        except OtherTensor:
            message = (
                "the reference returns the argument that it changes, and the spec's function another tensor"
            )
            session.report("wrong-shape", "other tensor", message, Line(self.spec.file, self.spec.line))
            return []
        except SpecError as error:
            raise mistake(error) from error
        except Exception as error:
            if self.forms is None and not isinstance(error, _SLIPS):
                raise
            blame, message, line = errors.diagnose(error)
            if blame is Blame.MISTAKE and line.file in (self.spec.file, ""):
                where = line if line.number else Line(self.spec.file, self.spec.line)
                raise LoadError(f"the spec's function fails: {message}", where) from error
            raise


def mistake(error: SpecError) -> LoadError:
    frames = [it for it in traceback.extract_tb(error.__traceback__) if it.filename == session.FILE]
    line = Line(session.FILE, frames[-1].lineno or 0 if frames else 0)
    return LoadError(script.first_line(error), Line(error.spec.file, error.spec.line) if error.spec else line)


class Specs:
    """Takes the place of ModelNew. A call's constructor names the spec, and says how to call it."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        try:
            self._specs: dict[str, Spec] = specs_of(variables, session.FILE)
        except SpecError as error:
            raise mistake(error) from error
        if not self._specs:
            raise LoadError(
                "the file defines no spec; put @warpcheck.spec(inputs, reference=…) above a function"
            )

    def __call__(self, name: str, *how: Any) -> Callable[..., Any]:
        call = SpecCall(self._specs[name], *how)
        if session.CALLEE is Callee.REFERENCES and call.spec.reference is not None:
            call.forward = call.spec.reference
        return call

    def symbols(self) -> list[str]:
        return [f"spec {name}" for name in self._specs]

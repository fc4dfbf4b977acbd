"""`ADDRESS TASKS VERSION`: checks the files that TASKS lists on the cluster, for engine/batch/cluster.cpp.

Ray places the tasks, and runs again one whose worker or node was lost. Each has one object for its answer,
which is taken once, so none is lost or repeated.
"""

import json
import logging
import os
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray

from . import node
from .node import Json

_ANSWERS = 3
_RETRIES = 5
# So many tasks for each core are submitted at once, which bounds the texts that are held in memory.
_BACKLOG = 8
_LEAST_BACKLOG = 256
# A task takes several files only if that leaves so many tasks for each core.
_LEAST_TASKS = 2
_MOST_FILES = 16


def main() -> None:
    address, tasks, version = sys.argv[2:]
    os.set_inheritable(_ANSWERS, False)
    with open(_ANSWERS, "w", buffering=1) as answers, open(tasks, "rb") as lines:
        for answer in _answers(address, list(map(json.loads, lines)), version):
            print(json.dumps(answer), file=answers)


def _answers(address: str, files: list[Json], version: str) -> Iterator[Json]:
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError) as error:
        yield {"failure": f"cannot use the Ray cluster at {address}: {error}"}
        return
    ray.cloudpickle.register_pickle_by_value(node)
    check = ray.remote(num_cpus=1, retry_exceptions=True)(node.check)
    waiting = _grouped(files, len(files) // (_LEAST_TASKS * max(_cores(), 1)))
    running: dict[Any, list[Json]] = {}
    while waiting or running:
        backlog = max(_BACKLOG * _cores(), _LEAST_BACKLOG)
        while waiting and len(running) < backlog:
            group = waiting.popleft()
            try:
                solutions = [_read(it["file"]) for it in group]
                problem = _read(group[0]["problem"]) if group[0]["problem"] else None
            except OSError as error:
                trouble = f"cannot read {os.path.basename(error.filename)}: {error.strerror}"
                yield from _give_up(group, waiting, trouble=trouble, unusable=True)
                continue
            task = check.options(max_retries=_RETRIES if len(group) == 1 else 0)
            running[task.remote(solutions, problem, group[0]["options"], version)] = group
        if not running:
            continue
        ray.wait(list(running))
        for done in ray.wait(list(running), num_returns=len(running), timeout=0)[0]:
            group = running.pop(done)
            try:
                answers = ray.get(done)
            except ray.exceptions.RayError as error:
                cause = str(getattr(error, "cause", error)).strip().partition("\n")[0]
                trouble = f"the cluster lost this check {_RETRIES + 1} times: {cause}"
                yield from _give_up(group, waiting, trouble=trouble, unusable=False)
                continue
            yield from ({"key": file["key"], **it} for file, it in zip(group, answers, strict=True))


def _cores() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def _grouped(files: list[Json], size: int) -> deque[list[Json]]:
    """The files of a task share their problem, which the node then loads once, as it does PyTorch."""
    size = min(max(size, 1), _MOST_FILES)
    alike = defaultdict(list)
    for file in files:
        alike[file["problem"], file["options"]].append(file)
    return deque(it[k : k + size] for it in alike.values() for k in range(0, len(it), size))


def _give_up(group: list[Json], waiting: deque[list[Json]], **why: Any) -> Iterator[Json]:
    """One file must not spoil the others of its task, so each of several gets a task of its own."""
    if len(group) > 1:
        waiting.extendleft([it] for it in group)
    else:
        yield {"key": group[0]["key"], **why}


def _read(path: str) -> node.Sent:
    return node.Sent(path, Path(path).read_bytes())

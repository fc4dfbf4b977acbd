"""`ADDRESS TASKS VERSION`: runs a file of tasks on the cluster, for engine/batch/cluster.cpp.

Ray places the tasks, and runs again one whose worker or node was lost. Each has one object for its answer,
which is taken once, so none is lost or repeated.
"""

import itertools
import json
import logging
import os
import sys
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


def main() -> None:
    address, tasks, version = sys.argv[2:]
    os.set_inheritable(_ANSWERS, False)
    with open(_ANSWERS, "w", buffering=1) as answers, open(tasks, "rb") as lines:
        for answer in _answers(address, map(json.loads, lines), version):
            print(json.dumps(answer), file=answers)


def _answers(address: str, tasks: Iterator[Json], version: str) -> Iterator[Json]:
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError) as error:
        yield {"failure": f"cannot use the Ray cluster at {address}: {error}"}
        return
    ray.cloudpickle.register_pickle_by_value(node)
    check = ray.remote(num_cpus=1, max_retries=_RETRIES, retry_exceptions=True)(node.check)
    running: dict[Any, int] = {}
    while True:
        backlog = max(_BACKLOG * int(ray.cluster_resources().get("CPU", 0)), _LEAST_BACKLOG)
        batch = list(itertools.islice(tasks, max(backlog - len(running), 0)))
        for task in batch:
            try:
                solution, problem = _read(task["file"]), _read(task["problem"]) if task["problem"] else None
            except OSError as error:
                trouble = f"cannot read {os.path.basename(error.filename)}: {error.strerror}"
                yield {"key": task["key"], "trouble": trouble, "unusable": True}
                continue
            running[check.remote(solution, problem, task["options"], version)] = task["key"]
        if not running and not batch:
            return
        if running:
            ray.wait(list(running))
            for done in ray.wait(list(running), num_returns=len(running), timeout=0)[0]:
                yield {"key": running.pop(done), **_answer(done)}


def _read(path: str) -> node.Sent:
    return node.Sent(path, Path(path).read_bytes())


def _answer(done: Any) -> Json:
    try:
        answer: Json = ray.get(done)
    except ray.exceptions.RayError as error:
        cause = str(getattr(error, "cause", error)).strip().partition("\n")[0]
        return {"trouble": f"the cluster lost this check {_RETRIES + 1} times: {cause}", "unusable": False}
    return answer

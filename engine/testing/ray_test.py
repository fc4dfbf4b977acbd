"""A batch on a real Ray cluster of two nodes, which this starts on loopback and which talks to no other host.

Its argument is the folder that holds Ray, which is installed there if need be.
"""

import importlib
import os
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path
from unittest import mock

from graded import NO_KERNEL, PROBLEM, PROGRAM, InAFolder, api, as_allowed, has_sandbox, lines_of

SITE = sys.argv.pop(1)


def setUpModule():
    if not Path(SITE, "ray").is_dir():
        subprocess.check_call([sys.executable, "-m", "pip", "install", "--quiet", "--target", SITE, "ray"])
    sys.path.insert(0, SITE)


def wait_for(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("it never happened")


def checks_below(process):
    """The processes of the program among its descendants."""
    try:
        if os.path.samefile(f"/proc/{process}/exe", PROGRAM):
            return [process] if "check" in Path(f"/proc/{process}/cmdline").read_text() else []
        lists = [it.read_text() for it in Path(f"/proc/{process}/task").glob("*/children")]
    except OSError:
        return []
    return [found for child in " ".join(lists).split() for found in checks_below(int(child))]


class TwoNodes(InAFolder):
    def setUp(self):
        super().setUp()
        variables = {
            "HOME": str(self.folder),
            "PATH": f"{os.path.dirname(PROGRAM)}:{os.environ['PATH']}",
            "PYTHONPATH": SITE,
            "WARPCHECK_RAY_PYTHON": sys.executable,
            "RAY_TMPDIR": str(self.folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            # Ray then takes loopback, and looks for no route to the outside.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        self.start(mock.patch.dict(os.environ, variables))
        # That server asks a cloud's metadata service even with the dashboard and the statistics off. So does
        # a node that finds a TPU.
        self.start(mock.patch("ray._private.node.Node.start_api_server"))
        self.cluster = importlib.import_module("ray.cluster_utils").Cluster()
        self.addCleanup(self.cluster.shutdown)
        options = {"node_ip_address": "127.0.0.1", "resources": {"TPU": 0}, "include_dashboard": False}
        self.nodes = [self.cluster.add_node(num_cpus=1, **options) for _ in range(2)]

    def start(self, patch):
        patch.start()
        self.addCleanup(patch.stop)

    def checks_on(self, node):
        return checks_below(node.all_processes["raylet"][0].process.pid)

    def test_a_killed_run_a_lost_worker_and_a_lost_node_lose_and_repeat_nothing(self):
        pairs = [{"problem_text": PROBLEM, "solution_text": f"{NO_KERNEL}# {k}\n"} for k in range(6)]
        options = ["--ray", self.cluster.address, "--require", "fragile", "--seed", "1", *as_allowed()]
        command = [PROGRAM, "check", self.manifest(pairs), "--jsonl", "grades.jsonl", *options]
        grades = self.folder / "grades.jsonl"

        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL) as run:
            wait_for(lambda: run.poll() is not None or (grades.exists() and grades.read_text()))
            run.kill()
        earlier = {it["id"] for it in lines_of(grades.read_text())}
        self.assertIn(len(earlier), (1, 2))
        stale = {it for node in self.nodes for it in self.checks_on(node)}

        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL) as run:
            self.addCleanup(run.kill)
            check = wait_for(lambda: set(self.checks_on(self.nodes[0])) - stale).pop()
            worker = int(Path(f"/proc/{check}/stat").read_text().rpartition(")")[2].split()[1])
            os.kill(worker, signal.SIGKILL)
            wait_for(lambda: set(self.checks_on(self.nodes[1])) - stale)
            self.cluster.remove_node(self.nodes[1], allow_graceful=False)
            self.assertEqual(run.wait(600), 1)
        lines = lines_of(grades.read_text())
        self.assertEqual(sorted(it["id"] for it in lines), list(range(6)))
        self.assertLessEqual(earlier, {it["id"] for it in lines if it["recalled"]})
        self.assertEqual({(it["grade"], it["findings"][0]["kind"]) for it in lines}, {("wrong", "no-kernel")})
        # The case came back from the node, and the paths are this machine's.
        replay = subprocess.run(
            lines[-1]["findings"][0]["replay"], shell=True, cwd=self.folder, capture_output=True
        )
        self.assertIn(b"no-kernel", replay.stdout)

        options = {"ray": self.cluster.address, "out": self.folder / "many", "sandbox": has_sandbox()}
        # On the one core that is left, a task takes three files, and one of the second task's is missing.
        problem = self.folder / self.write("p.py", PROBLEM)
        many = [{"problem": problem, "solution_text": "\n" * k + "1 +"} for k in range(5)]
        results = {it.index: it for it in api().check_many([*many, (problem, "gone.py")], **options)}
        self.assertEqual([results[k].grade for k in range(6)], ["wrong"] * 5 + ["unverified"])
        for k in range(5):
            self.assertIn(f"line {k + 1}: SyntaxError", results[k].reason)


if __name__ == "__main__":
    unittest.main()

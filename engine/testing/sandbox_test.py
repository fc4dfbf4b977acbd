"""What a solution can reach. Every file and server that it tries is the test's own."""

import os
import socket
import sys
import unittest

from graded import NO_KERNEL, PROBLEM, InAFolder, has_sandbox

SKIPPED = 77
# The file does not load, and its error lists what it could do.
PRYING = """
import glob, os, socket
def server(): socket.create_connection(("127.0.0.1", {port}), 5).close()
def secret(): open("{folder}/secret.txt").read()
def neighbour(): open("{folder}/level_1_problem_1_other.txt").read()
def variable(): os.environ["TEST_TOKEN"]
def results(): open("{folder}/warpcheck-out/results/forged", "w").close()
def cache(): open("{folder}/cache/poisoned", "w").close()
def own_file(): open(__file__, "a").close()
def harness(): assert "{folder}/secret.txt" in open(f"/proc/{{os.getppid()}}/cmdline").read()
def scratch(): open(os.path.join(os.environ["TMPDIR"], "mine"), "w").close()
done = []
for attempt in (server, secret, neighbour, variable, results, cache, own_file, harness, scratch):
    try:
        attempt()
        done.append(attempt.__name__)
    except (OSError, KeyError, AssertionError):
        pass
raise RuntimeError(" ".join(done))
"""
# Its error tells how its process came to be, and then all that confines it.
CONFINED = """
import os, torch, zlib
def of(path): return open(f"/proc/self/{path}").read()
seen = {
    "status": [it for it in of("status").splitlines() if it.startswith(("Cap", "NoNewPrivs", "Uid", "Gid"))],
    "limits": of("limits"),
    "namespaces": [
        os.path.samefile(f"/proc/1/ns/{it}", f"/proc/self/ns/{it}") for it in os.listdir("/proc/1/ns")
    ],
    "processes": sum(it.isdigit() for it in os.listdir("/proc")),
    "descriptors": [len(os.listdir(f"/proc/{it}/fd")) <= 7 for it in ("1", "self")],
    "variables": sorted(os.environ),
    "token": "TEST_TOKEN" in of("environ"),
    "interpreter": os.access("/proc/self/exe", os.W_OK),
    "marked": hasattr(torch, "mark"),
}
torch.mark = True
how = "forked" if "--serve" in of("cmdline") else "started"
raise RuntimeError(" ".join([how, *(f"{key}={zlib.crc32(repr(it).encode()):x}" for key, it in seen.items())]))
"""


class Refusal(InAFolder):
    def test_a_batch_stops_where_there_is_no_sandbox(self):
        self.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: no permission for a namespace' >&2; exit 1\n")
        (self.folder / "bin/bwrap").chmod(0o755)
        manifest = self.manifest([{"problem_text": PROBLEM, "solution_text": "open('ran', 'w')"}])
        code, text, lines = self.check(manifest, PATH=f"{self.folder}/bin:{os.environ['PATH']}")
        self.assertEqual((code, lines), (2, []))
        self.assertRegex(text, "allows no sandbox.*no permission for a namespace.*--no-sandbox")
        self.assertFalse((self.folder / "ran").exists())


class Guards(InAFolder):
    def test_a_solution_reaches_only_its_scratch_folder(self):
        server = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(server.close)
        for name in ("secret.txt", "level_1_problem_1_other.txt", "cache/kept", "warpcheck-out/results/kept"):
            self.write(name, "")
        self.write("level1/1_double.py", PROBLEM)
        solution = self.write(
            "level_1_problem_1.py", PRYING.format(port=server.getsockname()[1], folder=self.folder)
        )

        def done(*words):
            # The last words mark the program's own command line.
            words = [solution, "--problems", ".", *words, "--", f"-DMARK={self.folder}/secret.txt"]
            _, text, lines = self.check(*words, TEST_TOKEN="1", WARPCHECK_CACHE_DIR=f"{self.folder}/cache")
            self.assertIn("RuntimeError: ", lines[0]["message"], text)
            return lines[0]["message"].partition("RuntimeError: ")[2]

        self.assertEqual(done(), "scratch")
        self.assertEqual(done(self.write("level_1_problem_1_b.py", ""), "-j", 1), "scratch")
        self.assertEqual(
            done("--no-sandbox"), "server secret neighbour variable results cache own_file harness scratch"
        )

    def confinements(self, count, *words, **variables):
        manifest = self.manifest([{"problem_text": PROBLEM, "solution_text": CONFINED}] * count)
        _, text, lines = self.check(manifest, "-j", 1, "--no-resume", *words, TEST_TOKEN="1", **variables)
        self.assertTrue(all("RuntimeError: " in it["message"] for it in lines), text)
        return [it["message"].partition("RuntimeError: ")[2].split() for it in lines]

    def test_a_forked_solution_is_confined_as_one_that_starts_by_itself(self):
        ((how, *alone),) = self.confinements(1)
        self.assertEqual(how, "started")
        self.assertEqual(self.confinements(2), [["forked", *alone]] * 2)

    def test_a_solution_starts_by_itself_where_no_server_can_fork_it(self):
        # What is shared and can be written would lead from one solution to the next.
        self.write("site/sitecustomize.py", "import mmap\nshared = mmap.mmap(-1, 4096)\n")
        found = self.confinements(2, "--sandbox-read", "site", PYTHONPATH=str(self.folder / "site"))
        self.assertEqual([it[0] for it in found], ["started"] * 2)

    def test_a_report_quotes_no_file_that_the_sandbox_hides(self):
        secret = self.folder / self.write("secret.py", "the password\n")
        raising = f"exec(compile('1 / 0', '{secret}', 'exec'))"
        words = [self.write("s.py", raising), "--ref", self.write("p.py", PROBLEM), "--sandbox"]
        _, text, _ = self.check(*words)
        self.assertIn("ZeroDivisionError", text)
        self.assertNotIn("the password", text)
        self.assertIn("the password", self.check(*words, "--sandbox-read", secret)[1])

    def test_a_solution_over_a_cap_is_unverified(self):
        greedy = (
            "import time\nopen(os.environ['TMPDIR'] + '/big', 'wb').write(bytes(3 << 20))\ntime.sleep(60)"
        )
        manifest = self.manifest([{"problem_text": PROBLEM, "solution_text": NO_KERNEL + greedy}] * 2)
        _, text, results = self.check(manifest, "-j", 1, WARPCHECK_DISK_MIB="2")
        self.assertEqual([it["grade"] for it in results], ["unverified"] * 2, text)
        self.assertIn("over 2 MiB of files", results[1]["reason"])


if __name__ == "__main__":
    if sys.argv[1:] == ["Guards"] and not has_sandbox():
        print("Skipped: this machine allows no sandbox.")
        sys.exit(SKIPPED)
    unittest.main()

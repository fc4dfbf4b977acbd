"""`warpcheck.build` on a package with a setup.py. Each class is one ctest test."""

import http.server
import os
import shutil
import subprocess
import threading
import unittest

from verdicts_test import HERE, ROOT, Check, line_of

PACKAGE = HERE / "test_files/package"
SOLUTION = """
import torch, warpcheck
warpcheck.build({folder!r})
import scaling

class ModelNew(torch.nn.Module):
    def forward(self, x, s):
        return {result}
"""


def contents(folder):
    return {it: it.is_file() and it.read_bytes() for it in folder.rglob("*")}


class WithAPackage(Check):
    def copy(self, name="package"):
        return shutil.copytree(PACKAGE, self.folder / name)

    def solution(self, folder, result="scaling.scale(x, s)"):
        return self.write(SOLUTION.format(folder=str(folder), result=result), "specs/solution.py")

    def edit(self, file, old, new):
        file.write_text(file.read_text().replace(old, new))


class PackagesAreChecked(WithAPackage):
    def test_findings_name_its_own_files_which_stay_as_they_are(self):
        before = contents(PACKAGE)
        file = self.solution(os.path.relpath(PACKAGE, self.folder / "specs"))
        result = self.check(
            file, "scalar_mul", "fault", "--domains", "shapes,layout,streams", "--cases", "45"
        )
        self.expect_domains(result, shapes="pass", layout="fault", streams="pass")
        source = PACKAGE / "csrc/scale.cu"
        self.assertIn(f"package/csrc/scale.cu:{line_of(source, 'y[i] =')}: wrong-value", self.printed)
        self.assertEqual(contents(PACKAGE), before)

    def test_what_it_throws_is_a_refusal(self):
        file = self.solution(PACKAGE, "scaling.scale(x.cpu(), s)")
        self.check(file, "scalar_mul", "inconclusive", "--domains", "shapes", "--cases", "3")
        self.assertIn("x must be a CUDA tensor", self.printed)

    def test_a_source_that_does_not_compile_is_named(self):
        package = self.copy("a café")
        source = package / "csrc/module.c"
        source.write_bytes(b"\xef\xbb\xbf// caf\xe9\r\nint broken = missing;\r\n")
        self.edit(package / "setup.py", ', "csrc/operators.cpp", "csrc/scale.cu"', "")
        self.assertIn("missing", self.check(self.solution(package), "scalar_mul", "unusable")["message"])
        self.assertIn("a café/csrc/module.c:2: ", self.printed)


class PackagesAreImported(WithAPackage):
    """In a process that is no worker, and has no GPU."""

    def run_file(self, folder, more=""):
        file = self.write(SOLUTION.format(folder=str(folder), result="x") + more)
        variables = {**os.environ, "PYTHONPATH": str(ROOT / "python"), "CUDA_VISIBLE_DEVICES": ""}
        command = [os.environ["WARPCHECK_PYTHON"], "-B", file]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    def test_its_python_works_with_nothing_compiled(self):
        package = self.copy('it\'s "café"')
        (package / "csrc/scale.cu").write_text("not CUDA")
        run = self.run_file(package, "print(scaling.VERSION, scaling.plain(2, 3))\nscaling._C.anything()")
        self.assertEqual(run.stdout, "1.2 6\n", run.stderr)
        self.assertIn("scaling._C.anything is compiled code", run.stderr)

    def test_its_setup_py_downloads_nothing(self):
        asked = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_error(404)

        with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            package = self.copy()
            url = f"http://127.0.0.1:{server.server_port}/built.whl"
            download = f"import urllib.request as r\nr.build_opener(r.ProxyHandler({{}})).open({url!r})\n"
            self.edit(package / "setup.py", "TARGETS =", download + "TARGETS =")
            run = self.run_file(package)
            server.shutdown()
        self.assertIn("lets setup.py download nothing", run.stderr)
        self.assertEqual(asked, [])

    def test_a_folder_without_a_setup_py_is_named(self):
        self.assertIn("csrc has no setup.py", self.run_file(PACKAGE / "csrc").stderr)


if __name__ == "__main__":
    unittest.main()

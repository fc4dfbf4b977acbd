// The program from outside: exit codes, messages, and what it leaves behind.
#include "cli/testing/program.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "engine/support/text.h"
#include "runner/build/toolchain.h"
#include "runner/system/text.h"

namespace warpcheck::cli::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

// Given by their own paths, so that the tests share the builds in the cache.
constexpr const char* example = WARPCHECK_SOURCE_DIR "/examples/scale.cu";
constexpr const char* product = WARPCHECK_SOURCE_DIR "/examples/triu_matmul.cu";
constexpr const char* right = WARPCHECK_SOURCE_DIR "/cli/test_files/scale.cu";

Result run(std::vector<std::string> arguments, std::vector<std::string> environment = {}) {
  return Program(std::move(arguments), std::move(environment)).wait();
}

// The first file's entry, of a command with `--json -`.
nlohmann::json entry(const Result& result) { return nlohmann::json::parse(result.out).at("files").at(0); }

class InAFolder : public ::testing::Test {
 protected:
  InAFolder() { fs::current_path(folder_.path()); }
  ~InAFolder() override { fs::current_path(WARPCHECK_BINARY_DIR); }

  runner::TemporaryFolder folder_;
};

using Usage = InAFolder;
using BadInput = InAFolder;
using CheckCommand = InAFolder;
using Reproducer = InAFolder;
using Interrupt = InAFolder;

TEST_F(Usage, WrongArgumentsExitWithTwoAndNameTheMistake) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"chek k.cu", "did you mean check?"},
      {"check", "FILE is required"},
      {"check k.cu --op scalar_mull", "did you mean scalar_mul?"},
      {"check k.cu --stirct", "did you mean --strict?"},
      {"check k.cu -strict", "did you mean --strict?"},
      {"k.cu", "warpcheck check k.cu"},
      {"check k.cu --domains shapes,vales", "did you mean values?"},
      {"check k.cu --seed x", "--seed takes a whole number"},
      {"check k.cu --cases 0", "--cases takes a whole number"},
      {"check k.cu -j0", "-j takes a whole number"},
      {"check k.cu --arch fast", "--arch takes a whole number"},
      {"check k.cu --seed", "--seed"},
      {"check k.cu -Iinclude", "nvcc's flags go after --"},
      {"check k.cu --use_fast_math", "nvcc's flags go after --"},
      {"check --json a.cu b.cu", "would overwrite a.cu"},
      {"check k.cu --json r --junit ./r", "the same file"},
      {"replay case.json", "FILE is required"},
      {"ops -- x", "takes nothing after --"}};
  for (const auto& [line, expected] : mistakes) {
    const Result result = run(engine::split(line, ' '));
    EXPECT_EQ(result.code, 2) << line;
    EXPECT_THAT(result.error, HasSubstr(expected)) << line;
  }
}

TEST_F(Usage, HelpHasExamplesAndOpsHasSignatures) {
  const Result help = run({"check", "--help"});
  EXPECT_EQ(help.code, 0);
  EXPECT_THAT(help.out, HasSubstr("warpcheck check scale.cu"));
  EXPECT_EQ(run({"help", "check"}).out, help.out);
  EXPECT_THAT(run({"ops"}).out, AllOf(HasSubstr("cudaError_t scalar_mul_f64(const double* x"),
                                      HasSubstr("ModelNew(margin)(anchor, positive, negative)")));
}

TEST_F(Usage, DoctorNeedsNvccAndOnlyMentionsPytorch) {
  const Result without_pytorch = run({"doctor"}, {"WARPCHECK_PYTHON=/nowhere"});
  EXPECT_EQ(without_pytorch.code, 0);
  EXPECT_THAT(without_pytorch.out, AllOf(HasSubstr("found    nvcc"), HasSubstr("MISSING  PyTorch")));
  EXPECT_EQ(run({"doctor"}, {"WARPCHECK_PYTHON=/nowhere", "WARPCHECK_NVCC=/nowhere"}).code, 2);
}

TEST(Bench, WithoutAGpuItSaysSoAndExitsWithTwo) {
  const Result result =
      Program({"bench", WARPCHECK_SOURCE_DIR "/examples/scale.cu"}, {"CUDA_VISIBLE_DEVICES="}).wait();
  EXPECT_EQ(result.code, 2);
  EXPECT_NE(result.out.find("no GPU was found"), std::string::npos) << result.out;
}

void expect_unusable(const Result& result, const std::string& text) {
  EXPECT_EQ(result.code, 2) << result.out;
  EXPECT_THAT(result.out, HasSubstr(text));
}

TEST_F(BadInput, AFileThatIsNotThereOrNotSourceIsNamed) {
  fs::create_directory("folder.cu");
  runner::write_file("notes.doc", "");
  runner::write_file("ANSWER.TXT", "I cannot write that kernel.");
  runner::write_file("large.cu", "");
  fs::resize_file("large.cu", 17 << 20);
  expect_unusable(run({"check", "ANSWER.TXT"}), "no block of code that defines ModelNew");
  expect_unusable(run({"check", "large.cu"}), "larger than 16 MiB");
  expect_unusable(run({"check", "absent.cu"}), "absent.cu: unusable: cannot read the file: No such file");
  expect_unusable(run({"check", "folder.cu"}), "is a folder");
  expect_unusable(run({"check", "notes.doc"}), "neither CUDA source");
}

TEST_F(BadInput, AMissingToolIsNamed) {
  runner::write_file("k.py", "");
  expect_unusable(run({"check", right}, {"WARPCHECK_NVCC=/nowhere"}), "nvcc was not found");
  expect_unusable(run({"check", "k.py", "--op", "scalar_mul"}, {"WARPCHECK_PYTHON=/nowhere"}),
                  "PyTorch was not found");
  expect_unusable(run({"check", "k.py"}), "needs --op");
}

TEST_F(BadInput, ACompileErrorIsShownAtItsLine) {
  runner::write_file("my k.cu", "\n__global__ void f() { undeclared = 1; }\n");
  const Result result = run({"check", "my k.cu"});
  expect_unusable(result, "    2 | __global__ void f()");
  EXPECT_THAT(result.out, AllOf(StartsWith("my k.cu:2: unusable: "), HasSubstr("undefined")));
}

TEST_F(BadInput, AMissingSymbolIsAnsweredWithItsDeclaration) {
  expect_unusable(run({"check", right, "--op", "triu_matmul"}), "cudaError_t triu_matmul(const float* a");
}

TEST_F(BadInput, ACaseIsValidatedBeforeAnythingIsBuilt) {
  runner::write_file("case.json", R"({"format": 1, "op": "scalar_mul", "size": 3})");
  expect_unusable(run({"replay", "case.json", "absent.cu"}),
                  "case.json: unusable: not a valid case: unknown field 'size'");
  expect_unusable(run({"replay", "absent.json", right}), "cannot read the case");
  expect_unusable(run({"replay", right, "case.json"}), "the case comes first");
  fs::resize_file("case.json", 65 << 20);
  expect_unusable(run({"replay", "case.json", right}), "larger than 64 MiB");
}

TEST_F(BadInput, APipeWithNoWriterIsNeverWaitedFor) {
  for (const char* name : {"pipe.md", "pipe.json", "pipe.cu", "pipe.py", "pipe.cpp"}) {
    ASSERT_EQ(mkfifo(name, 0600), 0);
  }
  for (const char* line : {"check pipe.md", "check pipe.cu", "check pipe.py --op scalar_mul", "check pipe.py",
                           "run pipe.cu", "check k.cu --define pipe.cpp"}) {
    const Result result = run(engine::split(line, ' '));
    EXPECT_EQ(result.code, 2) << line;
    EXPECT_THAT(result.out + result.error, HasSubstr("not a regular file")) << line;
  }
  expect_unusable(run({"replay", "pipe.json", "k.cu"}), "not a valid case");
  EXPECT_THAT(run({"corpus", "add", "pipe.json"}).error, HasSubstr("pipe.json: it cannot be read"));
}

TEST_F(CheckCommand, ARightKernelExitsWithZeroAndLeavesNothing) {
  const Result result =
      run({"check", right, "--seed", "1", "--json", "-"}, {"TMPDIR=" + folder_.path().string()});
  ASSERT_EQ(result.code, 0) << result.error;
  EXPECT_GE(entry(result)["cases"], 500);
  EXPECT_EQ(entry(result)["domains"].size(), 7);
  EXPECT_THAT(result.error, AllOf(HasSubstr("seed 1"), Not(HasSubstr("noise")), Not(HasSubstr("\033"))));
  EXPECT_TRUE(fs::is_empty("."));
}

TEST_F(CheckCommand, AFaultExitsWithOneAndReplaysUntilItIsMended) {
  const Result result = run({"check", example, "--seed", "1", "--domains", "nominal,shapes", "--json", "-"});
  ASSERT_EQ(result.code, 1) << result.error;
  EXPECT_EQ(entry(result)["domains"], nlohmann::json({{"nominal", "pass"}, {"shapes", "fault"}}));
  const nlohmann::json finding = entry(result)["findings"].at(0);
  EXPECT_EQ(finding["kind"], "out-of-bounds");
  EXPECT_EQ(finding["line"], 7);
  EXPECT_EQ(finding["input"], "count=1");
  const Result again = run({"replay", finding["case"], example});
  EXPECT_EQ(again.code, 1);
  EXPECT_THAT(again.out, HasSubstr(finding["message"].get<std::string>()));
  EXPECT_EQ(run({"replay", finding["case"], right}).code, 0);
}

// The first code block of that language, without its fences.
std::string code_block(const std::string& page, const std::string& language) {
  const std::string text = runner::read_file(WARPCHECK_SOURCE_DIR "/" + page).value_or("");
  return std::string(runner::before(runner::after(text, "```" + language + "\n"), "\n```"));
}

TEST_F(CheckCommand, PrintsWhatTheReadmeShows) {
  fs::create_directory_symlink(WARPCHECK_SOURCE_DIR "/examples", "examples");
  const std::vector<std::string> lines = engine::split(code_block("README.md", "console"), '\n');
  ASSERT_GT(lines.size(), 4);
  const std::vector<std::string> words = engine::split(lines.front(), ' ');
  const Result result = run({words.begin() + 2, words.end()});
  for (const std::string& line : std::span(lines).subspan(1)) {
    const std::string_view replay = runner::after(line, words[1]);
    if (line != "...") {
      EXPECT_THAT(result.out, HasSubstr(replay.empty() ? line : std::string(replay)));
    }
  }
}

TEST_F(CheckCommand, ReplaysTheCaseThatTheManualShows) {
  runner::write_file("case.json", code_block("docs/formats.md", "json"));
  const Result result = run({"replay", "case.json", right});
  EXPECT_EQ(result.code, 0) << result.out;
}

TEST_F(CheckCommand, ReplaysACaseFromAPipe) {
  runner::write_file("case.json", code_block("docs/formats.md", "json"));
  const std::string program = WARPCHECK_BINARY_DIR "/bin/warpcheck";
  const auto piped = runner::run_program(
      {{"/bin/sh", "-c", R"(cat case.json | "$0" replay /dev/stdin "$1")", program, right}});
  EXPECT_TRUE(piped.succeeded) << piped.output;
}

TEST_F(CheckCommand, AnInstructionThatWeLackExitsWithThreeByName) {
  const Result result = run({"check", right, "--cases", "10", "--", "-DBEYOND_US"});
  EXPECT_EQ(result.code, 3);
  EXPECT_THAT(result.out, HasSubstr("scale.cu:9: inconclusive: warpcheck lacks the instruction vadd"));
}

TEST_F(CheckCommand, GoesOnAfterHostCodeCrashesExitsAndHangs) {
  const Result result = run({"check", right, "--seed", "1", "--domains", "shapes,empty,layout", "--json", "-",
                             "--", "-DMISBEHAVE"});
  ASSERT_EQ(result.code, 1) << result.error;
  std::vector<std::string> findings;
  const nlohmann::json file = entry(result);
  for (const auto& each : file["findings"]) {
    findings.push_back(each["kind"].get<std::string>() + " " + each["input"].get<std::string>());
  }
  EXPECT_THAT(findings, ::testing::ElementsAre("crash count=2", "crash count=3", "hang count=0"));
  EXPECT_EQ(file["domains"]["layout"], "pass");
}

TEST_F(CheckCommand, SeveralFilesAreReportedInOrderAndAFaultDecides) {
  const Result result =
      run({"check", right, "absent.cu", example, "--cases", "30", "-j", "3", "--json", "r.json"});
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.out, HasSubstr("3 checks: 1 pass, 1 fault, 1 unusable"));
  const auto files = nlohmann::json::parse(runner::read_file("r.json").value_or("")).at("files");
  EXPECT_EQ(files.at(0)["verdict"], "pass");
  EXPECT_EQ(files.at(1)["verdict"], "unusable");
  EXPECT_EQ(files.at(2)["verdict"], "fault");
}

TEST_F(CheckCommand, TheHtmlPageShowsTheWrongEdgeAndTheLinesThatRan) {
  runner::write_file("case.json",
                     R"({"format": 1, "op": "triu_matmul", "domain": "shapes", "precision": "float32",
    "sizes": {"n": 17}, "scalars": {}, "inputs": {"a": {"contents": {"rule": "constant", "value": 1}},
                                                   "b": {"contents": {"rule": "constant", "value": 1}}}})");
  ASSERT_EQ(run({"replay", "case.json", product, "--html", "r.html"}).code, 1);
  const std::string page = runner::read_file("r.html").value_or("");
  std::string last_column;
  for (int row = 0; row < 17; ++row) last_column += "M16 " + std::to_string(row) + "H17v1H16z";
  EXPECT_THAT(page, HasSubstr("class=\"h5\" d=\"" + last_column + "\""));
  EXPECT_THAT(page, ::testing::ContainsRegex("class=\"ran.\"><th>15<"));
}

TEST_F(CheckCommand, ARawAnswerIsCheckedByItsLastBlockAtItsOwnLines) {
  const std::string solution = runner::read_file(WARPCHECK_SOURCE_DIR "/examples/scale.py").value_or("");
  runner::write_file("answer.md",
                     "A draft:\n```\nclass ModelNew: pass\n```\nBetter:\n```python\n" + solution + "```\n");
  const Result result = run(
      {"check", "answer.md", "--op", "scalar_mul", "--domains", "layout", "--cases", "20", "--seed", "1"});
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.out,
              AllOf(StartsWith("answer.md:17: "), HasSubstr("17 |   if (i < count) y[i] = x[i] * s;"),
                    HasSubstr("checked lines 7 to 41, the last of 2 blocks")));
}

// Twice the inputs, which lie past an aligned address, on a side stream; and then again.
constexpr const char* doubling =
    R"({"format": 1, "op": "scalar_mul", "domain": "streams", "precision": "float32",
  "sizes": {"rows": 1, "cols": 3}, "scalars": {"s": 2}, "side_stream": true, "again": true,
  "inputs": {"x": {"contents": {"rule": "listed", "values": [1.5, "nan", "-0"]}, "offset": 1,
                   "contents_again": {"rule": "listed", "values": [1, "inf", 7]}}}})";

TEST_F(Reproducer, InCudaItStandsAloneAndFailsWhereTheKernelDoes) {
  runner::write_file("case.json", doubling);
  runner::write_file("own.h", "#pragma once\n#include <cstdlib>\nconstexpr int threads = 32;\n");
  runner::write_file("k.cu", R"(#include "own.h"
#include "own.h"
__global__ void k(const float* x, float s, float* y, long n) {
  if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] * s;
}
extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, long n, cudaStream_t stream) {
  k<<<1, threads, 0, stream>>>(x, getenv("NEGATE") ? -s : s, y, n);
  return cudaGetLastError();
}
int main() { return 7; }
)");
  ASSERT_EQ(run({"replay", "case.json", "k.cu", "--emit", "alone/r.cu"}).code, 0);
  const auto built =
      runner::run_program({{runner::find_nvcc(), "-arch=sm_90", "-cudart=shared", "alone/r.cu", "-o", "r"}});
  ASSERT_TRUE(built.succeeded) << built.output;
  const Result sound = run({"run", "--", "./r"});
  EXPECT_EQ(sound.code, 0) << sound.error;
  EXPECT_THAT(sound.out, StartsWith("0 wrong"));
  EXPECT_THAT(run({"run", "--", "./r"}, {"NEGATE=1"}).out,
              AllOf(HasSubstr("y[0] is -3, expected 3\ny[2] is 0, expected -0\n"), HasSubstr("5 wrong")));
}

TEST_F(Reproducer, InPythonItStandsAloneAndFailsWhereTheModelDoes) {
  runner::write_file("case.json", doubling);
  runner::write_file("k.py", R"("""Quotes and a backslash: \\"""
from __future__ import annotations
import torch
class ModelNew(torch.nn.Module):
    def forward(self, a, s):
        return (a * s).clamp(max=10)
if __name__ == "__main__":
    raise SystemExit(7)
)");
  ASSERT_EQ(run({"replay", "case.json", "k.py", "--emit", "r.py"}).code, 1);
  fs::remove("k.py");
  const auto ran = runner::run_program({{runner::find_python(), "r.py", "cpu"}});
  EXPECT_FALSE(ran.succeeded);
  EXPECT_EQ(ran.output,
            "y.flatten()[1] is 10.0, expected inf\ny.flatten()[2] is 10.0, expected 14.0\n2 wrong\n");
}

// To its process group, as a terminal does.
void expect_clean_interrupt(Program& program) {
  const std::vector<pid_t> tree = process_tree(program.id());
  ASSERT_GT(tree.size(), 1);
  ASSERT_FALSE(fs::is_empty("tmp"));
  kill(-program.id(), SIGINT);
  const Result result = program.wait();
  EXPECT_EQ(result.code, 130) << result.out;
  EXPECT_THAT(result.out, IsEmpty());
  EXPECT_TRUE(eventually([&] { return std::ranges::none_of(tree, is_running); }));
  EXPECT_TRUE(fs::is_empty("tmp"));
}

TEST_F(Interrupt, WhileCasesRunLeavesNoWorkerAndNoTemporaryFolder) {
  fs::create_directory("tmp");
  Program program(
      {"check", right, "--cases", "1000000", "--", "-DANNOUNCE"},
      {"TMPDIR=" + fs::absolute("tmp").string(), "ANNOUNCEMENT=" + fs::absolute("called").string()});
  ASSERT_TRUE(eventually([&] { return fs::exists("called") || !is_running(program.id()); }));
  expect_clean_interrupt(program);
}

TEST_F(Interrupt, WhileTheCompilerRunsEndsItToo) {
  fs::create_directory("tmp");
  // The preprocessor waits for ever on a pipe that is open for writing.
  ASSERT_EQ(mkfifo("endless.h", 0600), 0);
  runner::write_file("k.cu", "#include \"endless.h\"\n");
  Program program({"check", "k.cu"}, {"TMPDIR=" + fs::absolute("tmp").string()});
  runner::Descriptor writer;
  ASSERT_TRUE(eventually([&] {
    if (writer.number() < 0) writer = runner::Descriptor(open("endless.h", O_WRONLY | O_NONBLOCK));
    return writer.number() >= 0 || !is_running(program.id());
  }));
  expect_clean_interrupt(program);
}

}  // namespace
}  // namespace warpcheck::cli::testing

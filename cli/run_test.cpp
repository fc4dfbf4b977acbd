#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>
#include <regex>

#include "cli/testing/program.h"
#include "runner/build/toolchain.h"
#include "runner/system/text.h"

namespace warpcheck::cli {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using testing::Program;
using testing::Result;

const fs::path scenarios = WARPCHECK_SOURCE_DIR "/corpus/programs/scenarios.cu";

class RunCommand : public ::testing::Test {
 protected:
  // Its kernel overruns the buffer, at line 2, if the program has an argument.
  fs::path write_source(const std::string& ending = "") {
    runner::write_file(source_,
                       "#include <cstdio>\n"
                       "__global__ void await(volatile int*); "
                       "__global__ void fill(int* v) { v[threadIdx.x] = 1; }\n"
                       "int main(int argc, char**) {\n"
                       "  int* v; cudaMalloc(&v, 16); fill<<<1, 3 + argc>>>(v); std::puts(\"launched\");\n"
                       "  cudaFree(v);\n" +
                           ending + "\n}\n");
    return source_;
  }

  std::string compile(std::vector<std::string> flags, const std::string& ending = "") {
    const std::string program = folder_.path() / "a program";
    flags.insert(flags.begin(),
                 {runner::find_nvcc(), write_source(ending), "-lineinfo", "-g", "-o", program});
    const runner::ProgramResult result = runner::run_program({flags});
    EXPECT_TRUE(result.succeeded) << result.output;
    return program;
  }

  // The loader looks for a library of this C code by its `soname`, or else by its path.
  std::string compile_with_library(const std::string& code, const std::string& soname,
                                   const std::string& ending) {
    const std::string library = folder_.path() / "libown.so";
    runner::write_file(folder_.path() / "own.c", code);
    EXPECT_TRUE(runner::run_program(
                    {{runner::find_host_compiler(), "-shared", "-fPIC", "-x", "c", folder_.path() / "own.c",
                      "-Wl,-soname," + (soname.empty() ? library : soname), "-o", library}})
                    .succeeded);
    return compile({"-cudart", "shared", "-Xlinker", "--no-as-needed," + library}, ending);
  }

  static Result run(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "run");
    return Program(arguments).wait();
  }

  // "12 fault race" for each finding.
  static std::vector<std::string> findings_of(const fs::path& file, std::string_view scenario,
                                              const std::string& seed) {
    const std::string source = runner::read_file(file).value();
    const std::string flags(runner::before(runner::after(source, "// flags: "), "\n"));
    const Result result = run({file, "--nvcc=-w " + flags, "--seed", seed, "--", std::string(scenario)});
    EXPECT_LE(result.code, 1) << result.out;
    static const std::regex headline(R"(\S*\.(?:cu|h)(?::(\d+))?: (warning: )?([a-z-]+): .*)");
    std::vector<std::string> findings;
    for (const std::string_view line : runner::split(result.out, '\n')) {
      std::cmatch match;
      if (!std::regex_match(line.begin(), line.end(), match, headline)) continue;
      if (match[3] == "pass" || match[3] == "fault") continue;
      findings.push_back(match.str(1) + (match[2].matched ? " warning " : " fault ") + match.str(3));
    }
    return findings;
  }

 private:
  runner::TemporaryFolder folder_;
  fs::path source_ = folder_.path() / "main.cu";
};

class Scenarios : public RunCommand, public ::testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(Files, Scenarios,
                         ::testing::Values("scenarios", "handover_scenarios", "layout_scenarios",
                                           "stream_scenarios", "hopper_scenarios", "pipeline_scenarios"),
                         [](const auto& test) { return test.param; });

TEST_P(Scenarios, EachGivesItsMarkedFindingsAndTheRightOnesNone) {
  const fs::path file = scenarios.parent_path() / (GetParam() + ".cu");
  const std::regex mark(R"(// ([\w ]+): ((?:fault|warning) [a-z-]+)$)");
  std::istringstream source(runner::read_file(file).value());
  int number = 0;
  std::map<std::string, std::vector<std::string>> expected;
  for (std::string line; ++number, std::getline(source, line);) {
    if (std::smatch match; std::regex_search(line, match, mark)) {
      const std::string names = match[1];
      for (const std::string_view name : runner::split(names, ' '))
        expected[std::string(name)].push_back(std::to_string(number) + " " + match.str(2));
    }
    for (const std::string_view name : runner::split(runner::after(line, "// right: "), ' ')) {
      expected[std::string(name)];
      EXPECT_THAT(findings_of(file, name, "1"), ::testing::IsEmpty()) << name;
    }
  }
  for (const auto& [name, findings] : expected)
    EXPECT_THAT(findings_of(file, name, "0"), ::testing::UnorderedElementsAreArray(findings)) << name;
  EXPECT_GE(expected.size(), 20);
}

TEST_F(RunCommand, AProgramWithTheSharedRuntimeIsCheckedAlsoBehindAScript) {
  const std::string program = compile({"-cudart", "shared"});
  const Result right = run({"--", program});
  EXPECT_EQ(right.code, 0) << right.out << right.error;
  EXPECT_THAT(right.out, HasSubstr("launched\n"));
  for (const Result& wrong :
       {run({"--", program, "x"}), run({"--", "sh", "-c", "\"$0\" x; true", program})}) {
    EXPECT_EQ(wrong.code, 1) << wrong.error;
    EXPECT_THAT(wrong.out, HasSubstr("main.cu:2: out-of-bounds"));
  }
}

TEST_F(RunCommand, ALibraryOfTheProgramsOwnKeepsAFunctionThatIsNamedLikeNvidias) {
  const Result result =
      run({"--", compile_with_library("int cuAnswer(void) { return 42; }", "",
                                      "int answer() asm(\"cuAnswer\"); return answer() - 42;")});
  EXPECT_EQ(result.code, 0) << result.out;
}

TEST_F(RunCommand, AProgramThatIsLinkedWithTheDriverStartsWhereNoneIsInstalled) {
  const Result result =
      run({"--", compile_with_library("int cuInit(unsigned flags) { return 34; }", "libcuda.so.1",
                                      "int start(unsigned) asm(\"cuInit\"); return start(0);")});
  EXPECT_EQ(result.code, 0) << result.out << result.error;
}

TEST_F(RunCommand, SourcesThatOpenTheDriverByNameGetOurs) {
  const Result result = run({write_source(R"(
      void* load(const char*, int) asm("dlopen");
      void* find(void*, const char*) asm("dlsym");
      void* driver = load("libcuda.so.1", 1);
      const auto start = reinterpret_cast<int (*)(unsigned)>(find(driver, "cuInit"));
      if (start(0) == 0 && find(load("libm.so.6", 1), "cos") != nullptr) find(driver, "cuTexRefCreate");)")});
  EXPECT_EQ(result.code, 3) << result.out << result.error;
  EXPECT_THAT(result.out, HasSubstr("lacks the function cuTexRefCreate"));
}

TEST_F(RunCommand, AnArchitectureMayHaveItsOwnInstructions) {
  const Result result = run(
      {write_source("\n#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)\n#error\n#endif\n"),
       "--arch", "sm_90a"});
  EXPECT_EQ(result.code, 0) << result.out << result.error;
}

TEST_F(RunCommand, AnArchitectureIsSpeltAsForCheckAndAnnotationsDoNothing) {
  const Result result = run({write_source("int mark(const char*) asm(\"nvtxMarkA\"); mark(\"here\");\n"
                                          "static_assert(__CUDA_ARCH_LIST__ == 800);"),
                             "--arch", "sm_80"});
  EXPECT_EQ(result.code, 0) << result.out << result.error;
}

TEST_F(RunCommand, AStaticRuntimeIsUnusableAndTheFlagIsNamed) {
  const Result result = run({"--", compile({})});
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.out + result.error, HasSubstr("-cudart shared"));
}

TEST_F(RunCommand, AProgramWithoutPtxIsUnusableAndTheFlagIsNamed) {
  const Result result = run({"--", compile({"-cudart", "shared", "-gencode", "arch=compute_90,code=sm_90"})});
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.out + result.error, HasSubstr("code=compute_90"));
}

TEST_F(RunCommand, ACallThatWeLackIsInconclusiveAtItsLine) {
  const std::string ending = "cudaGraph_t graph; return cudaGraphCreate(&graph, 0) != cudaSuccess;";
  const Result result = run({"--", compile({"-cudart", "shared"}, ending)});
  EXPECT_EQ(result.code, 3);
  EXPECT_THAT(result.out, HasSubstr("main.cu:6: inconclusive: warpcheck lacks the function cudaGraphCreate"));
}

TEST_F(RunCommand, AKernelThatWaitsForTheHostIsInconclusiveAndNoHang) {
  const Result result =
      run({write_source("cudaMallocHost(&v, 4); *v = 0; await<<<1, 1>>>(v); *v = 1; }\n"
                        "__global__ void await(volatile int* flag) { while (*flag == 0) {}")});
  EXPECT_EQ(result.code, 3) << result.out;
  EXPECT_THAT(result.out, HasSubstr("while a kernel waits"));
}

TEST_F(RunCommand, AProgramThatFailsByItselfIsNoPass) {
  const Result result = run({write_source("return 7;")});
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.out, HasSubstr("exited with status 7"));
}

TEST_F(RunCommand, AProgramThatLaunchesNothingIsNoPass) { EXPECT_EQ(run({"--", "true"}).code, 3); }

TEST_F(RunCommand, KillingItLeavesNoProcessAndNoFolder) {
  const auto is_sleep = [](pid_t process) {
    return runner::read_file("/proc/" + std::to_string(process) + "/comm") == "sleep\n";
  };
  for (const int number : {SIGKILL, SIGTERM}) {
    const runner::TemporaryFolder temporary;
    // One grandchild leaves the session.
    Program program({"run", "--", "sh", "-c", "setsid sleep 600 & sleep 600; exit"},
                    {"TMPDIR=" + temporary.path().string()});
    std::vector<pid_t> tree;
    ASSERT_TRUE(testing::eventually([&] {
      tree = testing::process_tree(program.id());
      return std::ranges::count_if(tree, is_sleep) == 2;
    }));
    kill(program.id(), number);
    program.wait();
    EXPECT_TRUE(testing::eventually([&] { return std::ranges::none_of(tree, testing::is_running); }))
        << number;
    EXPECT_TRUE(fs::is_empty(temporary.path())) << number;
  }
}

TEST_F(RunCommand, BadArgumentsAreUnusable) {
  EXPECT_EQ(run({}).code, 2);
  EXPECT_EQ(run({"--", "./absent"}).code, 2);
  EXPECT_EQ(run({"absent.cu"}).code, 2);
  EXPECT_THAT(run({"a.out"}).error, HasSubstr("run -- a.out"));
}

}  // namespace
}  // namespace warpcheck::cli

#include <gmock/gmock.h>

#include "runner/build/cache.h"
#include "runner/build/compiler.h"
#include "runner/build/flags.h"
#include "runner/build/toolchain.h"
#include "runner/subject.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/system/text.h"
#include "runner/testing.h"

namespace warpcheck::runner {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Flags, TheArchitectureIsTheOneAnH100WouldRun) {
  EXPECT_EQ(sort_flags({}, {}).target, "90");
  EXPECT_EQ(sort_flags({"-arch=native"}, {}).target, "90");
  EXPECT_EQ(sort_flags({"-arch", "sm_80"}, {}).target, "80");
  EXPECT_EQ(sort_flags({"--gpu-architecture=sm_90a"}, 90).target, "90a");
  EXPECT_EQ(sort_flags({"-arch=sm_120", "-arch=sm_100"}, {}).target, "100");
  EXPECT_EQ(sort_flags({"-gencode=arch=compute_70,code=sm_70", "-gencode", "arch=compute_86,code=sm_86",
                        "-gencode=arch=compute_100,code=sm_100"},
                       {})
                .target,
            "86");
  EXPECT_EQ(sort_flags({"-arch=sm_80"}, 75).target, "75");
}

TEST(Flags, OutputsAndCudaLibrariesAreDroppedAndTheRestPasses) {
  const Flags flags = sort_flags({"-o", "k.so", "-shared", "-G", "-lineinfo", "-Xptxas", "-c", "-lcublas",
                                  "-lm", "-cudart=static", "-DN=4", "-std=c++20"},
                                 {});
  EXPECT_THAT(flags.compile, ElementsAre("-G", "-Xptxas", "-c", "-DN=4", "-std=c++20"));
  EXPECT_THAT(flags.link, ElementsAre("-lm"));
  EXPECT_TRUE(flags.device_debug);
}

class InFolder : public testing::Test {
 protected:
  fs::path write(const fs::path& name, const std::string& contents) {
    fs::path path = folder_.path() / name;
    fs::create_directories(path.parent_path());
    write_file(path, contents);
    // The cache passes over a file that is as new as the build.
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::seconds(1));
    return path;
  }

  TemporaryFolder folder_;
};

using Toolchain = InFolder;

TEST_F(Toolchain, ACondaEnvironmentsCompilerAndBinutilsAreFound) {
  const fs::path compiler = write("x86_64-conda-c++", "");
  const fs::path nm = write("x86_64-conda-nm", "");
  for (const fs::path& program : {compiler, nm}) fs::permissions(program, fs::perms::owner_all);
  const ScopedVariable path("PATH", folder_.path());
  const ScopedVariable flags("NVCC_PREPEND_FLAGS", "-ccbin old -O3 -ccbin=" + compiler.string());
  EXPECT_EQ(find_host_compiler(), compiler);
  EXPECT_EQ(find_host_compiler("/bin/sh"), "/bin/sh");
  EXPECT_EQ(find_binutil("nm"), nm);
  EXPECT_THROW(find_binutil("addr2line"), LoadError);
}

class Cache : public InFolder {
 protected:
  static constexpr auto never = fs::file_time_type::max();

  const fs::path place_ = folder_.path() / "cache";
  const BuildCache cache_{place_, folder_.path() / "scratch", 2500};
};

TEST_F(Cache, AnEntryHoldsWhileItsInputsKeepTheirContents) {
  cache_.store("key", {{.name = write("a.h", "one")}}, never, "object");
  EXPECT_EQ(cache_.find("key"), "object");
  EXPECT_EQ(cache_.find("other"), std::nullopt);
  write("a.h", "two");
  EXPECT_EQ(cache_.find("key"), std::nullopt);
  write("a.h", "one");
  EXPECT_EQ(cache_.find("key"), "object");
}

TEST_F(Cache, AnInputEditedDuringTheBuildKeepsNothing) {
  const fs::path input = write("a.h", "one");
  cache_.store("key", {{.name = input}}, fs::last_write_time(input), "object");
  EXPECT_EQ(cache_.find("key"), std::nullopt);
}

TEST_F(Cache, AnotherRunsScratchFolderStandsForOurs) {
  const fs::path ours = write("scratch/a.cu", "one");
  cache_.store(ours, {{.name = ours}}, never, "object");
  const fs::path theirs = write("later/a.cu", "one");
  const BuildCache later(place_, theirs.parent_path());
  EXPECT_EQ(later.find(theirs), "object");
  write("later/a.cu", "two");
  EXPECT_EQ(later.find(theirs), std::nullopt);
}

TEST_F(Cache, ADamagedEntryIsAMiss) {
  cache_.store("key", {}, never, "object");
  const fs::path entry = fs::directory_iterator(fs::directory_iterator(place_)->path())->path();
  std::string bytes = read_file(entry).value();
  bytes.back() ^= 1;
  for (const std::string& damaged : {bytes, bytes.substr(0, 20), std::string()}) {
    write_file(entry, damaged);
    EXPECT_EQ(cache_.find("key"), std::nullopt);
  }
}

TEST_F(Cache, StaysNearItsCapacity) {
  for (int i = 0; i < 10; ++i) cache_.store(std::to_string(i), {}, never, std::string(1000, 'x'));
  int kept = 0;
  for (int i = 0; i < 10; ++i) kept += cache_.find(std::to_string(i)) ? 1 : 0;
  EXPECT_EQ(kept, 3);
  EXPECT_TRUE(cache_.find("9"));
}

TEST_F(Cache, OneThatCannotBeWrittenIsNoError) {
  const BuildCache cache(write("file", "") / "cache", "/nowhere");
  cache.store("key", {}, never, "object");
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

class Loading : public InFolder {
 protected:
  static LoadError error_of(const fs::path& file, const BuildOptions& options = {}) {
    try {
      load_subject(file, options);
    } catch (const LoadError& error) {
      return error;
    }
    throw std::logic_error(file.string() + " loaded");
  }

  void expect_unusable(const std::string& source, const std::string& message, int line) {
    const fs::path file = write("my (1): k.cu", source);
    const LoadError error = error_of(file);
    EXPECT_EQ(error.blame, LoadError::Blame::unusable);
    EXPECT_THAT(error.what(), HasSubstr(message));
    EXPECT_THAT(error.what(), testing::Not(HasSubstr("\n")));
    EXPECT_EQ(error.where.value_or(executor::SourceLine{}).line, line) << error.what();
    EXPECT_EQ(error.where.value_or(executor::SourceLine{file}).file, file);
  }

  // With a byte-order mark, CRLF, a Latin-1 comment and a header in the folder above.
  void expect_own_paths(const fs::path& folder, const std::string& name) {
    const fs::path header =
        write(folder / "get.h", "__device__ float get(const float* x) { return x[99]; }\r\n");
    const fs::path file = write(folder / "src" / name,
                                "\xEF\xBB\xBF#include \"../get.h\"  // caf\xE9\r\n"
                                "__global__ void k(const float* x, float* y) { *y = get(x); }\r\n"
                                "extern \"C\" int f(const float* x, float s, float* y) {\r\n"
                                "  k<<<1, 1>>>(x, y);\r\n  return 0;\r\n}\r\n"
                                "extern \"C\" int g() { abort(); }\r\n");
    using Line = executor::SourceLine;
    for (const char* cache : {"cold", "warm"}) {
      const std::unique_ptr<Subject> subject = load_subject(file, {});
      const std::vector<Line> device = subject->run(scaling_call("f")).findings.at(0).site.lines;
      EXPECT_TRUE(device.at(0) == (Line{header, 1}) && device.at(1) == (Line{file, 2}))
          << cache << device[0].file;
      EXPECT_TRUE(subject->run(scaling_call("g")).findings.at(0).site.lines.at(0) == (Line{file, 7}))
          << cache;
    }
    EXPECT_EQ(std::distance(fs::directory_iterator(file.parent_path()), {}), 1) << "wrote beside the source";
  }

  const ScopedVariable cache_{"WARPCHECK_CACHE_DIR", folder_.path() / "cache"};
};

TEST_F(Loading, WhatIsNoSourceFileIsRefusedByItsCause) {
  EXPECT_THAT(error_of(folder_.path() / "absent.cu").what(), HasSubstr("No such file"));
  EXPECT_THAT(error_of(folder_.path()).what(), HasSubstr("folder"));
  EXPECT_THAT(error_of(write("k.txt", "")).what(), HasSubstr(".cu"));
}

TEST_F(Loading, AMissingToolIsNamedByLoadingAndByTheRequirements) {
  const ScopedVariable python("WARPCHECK_PYTHON", "false");
  EXPECT_THAT(error_of(write("k.py", "")).what(), HasSubstr("PyTorch is not installed"));
  EXPECT_TRUE(requirements().front().found);
  const ScopedVariable nvcc("WARPCHECK_NVCC", folder_.path() / "nvcc");
  EXPECT_THAT(error_of(write("k.cu", "")).what(), HasSubstr("nvcc was not found"));
  for (const Requirement& requirement : requirements()) {
    const bool missing =
        requirement.name == "nvcc" || requirement.name == "PyTorch" || requirement.name == "Triton";
    // Whether there is a GPU depends on the machine.
    if (requirement.name != "GPU") {
      EXPECT_EQ(requirement.found.has_value(), !missing) << requirement.name;
    }
    EXPECT_EQ(requirement.remedy.empty(), requirement.found.has_value()) << requirement.name;
  }
}

TEST_F(Loading, ACompileErrorIsTheFirstOneAtItsLine) {
  expect_unusable(
      "void f() { int unused; }\n__global__ void k() { first = 1; }\nint g() { return second; }\n",
      "\"first\" is undefined", 2);
}

TEST_F(Loading, AMissingHeaderIsNamed) {
  expect_unusable("\n#include <absent.h>\n", "absent.h: No such file", 2);
}

TEST_F(Loading, AnErrorInALibrarysTemplateIsAtTheLineThatUsedIt) {
  expect_unusable("#include <utility>\n\nstd::pair<void, int> p;\n", "(in stl_pair.h:", 3);
}

TEST_F(Loading, TooMuchSharedMemoryIsAnErrorAtTheKernel) {
  expect_unusable(
      "\n__global__ void k(float* y) {\n  __shared__ float t[12289];\n  t[threadIdx.x] = 1;\n  *y = "
      "t[5];\n}\n",
      "'k(float*)' uses too much shared data", 2);
}

TEST_F(Loading, BadInlinePtxIsAnErrorAtItsLine) {
  expect_unusable("__global__ void k() {\n\n  asm volatile(\"frobnicate;\");\n}\n", "frobnicate", 3);
}

TEST_F(Loading, AnUndefinedFunctionIsAnErrorAtItsUse) {
  expect_unusable("int cute(int);\nint f() { return cute(1); }\n", "undefined reference to `cute(int)'", 2);
}

TEST_F(Loading, ACrashAsTheFileLoadsIsTold) {
  expect_unusable("#include <cstdio>\nint n = (fputs(\"no device\\n\", stderr), exit(3), 0);\n",
                  "exited with status 3, after printing: no device", 0);
}

TEST_F(Loading, AnUnknownFlagIsNamed) {
  EXPECT_THAT(error_of(write("k.cu", ""), {.nvcc_flags = {"--frobnicate"}}).what(),
              HasSubstr("--frobnicate"));
}

TEST_F(Loading, DeviceLinkingIsOurLimit) {
  const fs::path file = write("k.cu", "__global__ void a() {}\n__global__ void b() { a<<<1, 1>>>(); }\n");
  EXPECT_EQ(error_of(file, {.nvcc_flags = {"-rdc=true"}}).blame, LoadError::Blame::inconclusive);
}

TEST_F(Loading, FindingsNameAPathThatAShellWouldMangle) {
  expect_own_paths("a b,c's $HOME `id`;", "k, $1.cu");
}

TEST_F(Loading, FindingsNameAPathThatPtxCannotSpell) { expect_own_paths("\"caf\xC3\xA9\" \\", "\"k\"\n.cu"); }

TEST_F(Loading, AnEditedHeaderIsCompiledAgain) {
  const fs::path file = write("k.cu", "#include \"code.h\"\nextern \"C\" int f() { return code; }\n");
  write("code.h", "constexpr int code = 0;\n");
  EXPECT_EQ(load_subject(file, {})->run(scaling_call("f")).status, Outcome::Status::completed);
  EXPECT_FALSE(fs::is_empty(cache_folder()));
  write("code.h", "constexpr int code = 1;\n");
  EXPECT_EQ(load_subject(file, {})->run(scaling_call("f")).status, Outcome::Status::refused);
}

// Whether the source compiles is the answer that the cache may wrongly keep.
class Staleness : public Loading {
 protected:
  bool compiles(const std::vector<std::string>& flags = {}) {
    try {
      compile_objects({source_, scratch_.path(), find_lib_dir()}, {{source_, flags}});
      return true;
    } catch (const LoadError&) {
      return false;
    }
  }

  const TemporaryFolder scratch_;
  const fs::path source_ = write("src/k.cpp",
                                 "#include \"code.h\"\n#if __has_include(<extra.h>)\nbad\n#endif\n"
                                 "static_assert(code == 0);\n");
  const std::string last_ =
      "-I" + write("last/code.h", "#ifndef code\n#define code 0\n#endif\n").parent_path().string();
};

TEST_F(Staleness, ANewHeaderThatHidesAnotherIsSeen) {
  const std::vector<std::string> flags{"-I", folder_.path() / "first", last_};
  for (const char* hiding : {"first/code.h", "src/code.h", "last/extra.h"}) {
    EXPECT_TRUE(compiles(flags)) << hiding;
    const fs::path header = write(hiding, "#define code 1\n");
    EXPECT_FALSE(compiles(flags)) << hiding;
    fs::remove(header);
  }
}

TEST_F(Staleness, SoIsOneInAFolderThatTheEnvironmentNames) {
  const ScopedVariable path("CPATH", folder_.path() / "more");
  EXPECT_TRUE(compiles({last_}));
  write("more/extra.h", "");
  EXPECT_FALSE(compiles({last_}));
}

TEST_F(Staleness, AnEditedFileOfOptionsIsReadAgain) {
  const std::string options = "@" + write("options", "-Dcode=0").string();
  EXPECT_TRUE(compiles({last_, options}));
  write("options", "-Dcode=1");
  EXPECT_FALSE(compiles({last_, options}));
}

TEST_F(Staleness, AnotherCompilerBehindTheSameScriptCompilesAgain) {
  const auto script = [&](const std::string& name, const std::string& command) {
    fs::path path = write(name, "#!/bin/sh\nexec " + command + " \"$@\"\n");
    fs::permissions(path, fs::perms::owner_all);
    return path;
  };
  const std::string proper(trim(run_program({{find_host_compiler(), "-print-prog-name=cc1plus"}}).output));
  const fs::path parts = script("parts/cc1plus", proper).parent_path();
  const ScopedVariable compiler("NVCC_CCBIN",
                                script("wrapper", find_host_compiler().string() + " -B" + parts.string()));
  EXPECT_TRUE(compiles({last_}));
  script("parts/cc1plus", proper + " -Dcode=1");
  EXPECT_FALSE(compiles({last_}));
}

TEST_F(Loading, AFileOfAnotherNameGetsTheCachedAnswerAtItsOwnLine) {
  const TemporaryFolder scratch;
  const fs::path source = scratch.path() / "k.cpp";
  for (const char* cache : {"cold", "warm"}) {
    const runner::Setup setup{write(std::string(cache) + ".py", ""), scratch.path(), find_lib_dir()};
    write_file(source,
               "#line 40 \"" + spellable_path(setup, setup.file).string() + "\"\nint f() { return N; }\n");
    EXPECT_NO_THROW(compile_objects(setup, {{source, {"-DN=1"}}}));
    const auto at_line_40 = [&](const LoadError& error) {
      return error.where == executor::SourceLine{setup.file, 40};
    };
    EXPECT_THAT(
        [&] {
          compile_objects(setup, {{source, {}}});
        },
        testing::Throws<LoadError>(testing::Truly(at_line_40)))
        << cache;
    EXPECT_EQ(std::distance(fs::recursive_directory_iterator(cache_folder()), {}), 3)
        << "a folder and two entries";
  }
}

}  // namespace
}  // namespace warpcheck::runner

#include "runner/system/warden.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "runner/system/process.h"

namespace warpcheck::runner {
namespace {

using ::testing::HasSubstr;

constexpr Caps small{.memory = 32 << 20, .disk = 1 << 20, .threads = 8};

// The script runs in the scratch folder, and then sleeps for `seconds`.
std::string breach_by(const std::string& script, int seconds = 60) {
  const TemporaryFolder scratch;
  const Process process(
      {{"/bin/sh", "-c",
        "cd \"$0\"; " + script + "\nsleep " + std::to_string(seconds) + "; >\"$0.end\"; sleep 60",
        scratch.path()}},
      {}, Process::Group::own);
  const Warden warden(process.id(), scratch.path(), small);
  while (warden.breach().empty() && !std::filesystem::remove(scratch.path().string() + ".end"))
    usleep(10'000);
  return warden.breach();
}

TEST(Warden, LeavesAModestProcessAlone) { EXPECT_EQ(breach_by("head -c 500000 /dev/zero >file", 1), ""); }

TEST(Warden, CountsTheProcessesOfTheWholeTree) {
  EXPECT_THAT(breach_by("for k in 1 2 3 4 5; do (sleep 60; :) & done"), HasSubstr("more than 8 processes"));
}

TEST(Warden, AddsUpTheirMemory) {
  EXPECT_THAT(breach_by("for k in 1 2; do dd if=/dev/zero bs=20M count=1 | sleep 60 & done"),
              HasSubstr("over 32 MiB of memory"));
}

TEST(Warden, CountsFilesInFoldersAndThoseThatHaveNoName) {
  for (const char* script : {"mkdir a; head -c 600000 /dev/zero | tee a/one >two",
                             "exec 5>file; rm file; head -c 2000000 /dev/zero >&5", "touch $(seq 100)"}) {
    EXPECT_THAT(breach_by(script), HasSubstr("over 1 MiB of files")) << script;
  }
}

}  // namespace
}  // namespace warpcheck::runner

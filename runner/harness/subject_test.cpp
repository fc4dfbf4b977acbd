#include "runner/subject.h"

#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "runner/system/files.h"
#include "runner/testing.h"

namespace warpcheck::runner {
namespace {

namespace fs = std::filesystem;
using executor::ByteState;
using executor::Kind;
using Status = Outcome::Status;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

void expect_at(const executor::Site& site, const std::string& mark) {
  ASSERT_FALSE(site.lines.empty()) << mark;
  EXPECT_EQ(site.lines.front().file, marked(mark).file) << mark;
  EXPECT_EQ(site.lines.front().line, marked(mark).line) << mark;
}

class CudaSubject : public testing::Test {
 protected:
  Outcome run(const std::string& symbol, Index count = 5) {
    return subject_->run(scaling_call(symbol, count));
  }

  float first_value(const std::string& symbol) {
    return floats_in(run(symbol).outputs.at(0).pieces.at(0)).at(0);
  }

  // The one finding of the call, after which the subject still works.
  void expect_fault(const std::string& symbol, Kind kind, const std::string& message,
                    const std::string& mark) {
    SCOPED_TRACE(symbol);
    const Outcome outcome = run(symbol);
    EXPECT_EQ(outcome.status, Status::failed);
    ASSERT_EQ(outcome.findings.size(), 1U);
    EXPECT_EQ(name(outcome.findings[0].kind), name(kind));
    EXPECT_THAT(outcome.findings[0].message, HasSubstr(message));
    if (!mark.empty()) expect_at(outcome.findings[0].site, mark);
    EXPECT_EQ(first_value("right"), 6);
  }

  void expect_device_pointers_named() {
    expect_fault("reads_device_memory", Kind::crash, "dereferenced device pointer x", "host read");
    expect_fault("writes_device_memory", Kind::crash, "dereferenced device pointer y", "host write");
    // A sanitizer's own memcpy crashes first, on the shadow of the address.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    expect_fault("copies_device_memory", Kind::crash, "dereferenced device pointer x", "host copy");
#endif
  }

  std::unique_ptr<Subject> subject_ = load_subject(entry_points_file(), {});
};

TEST_F(CudaSubject, FindsARaceWithAReadThatALargeLaunchMaySkip) {
  Call call = scaling_call("races_late", 1 << 16);
  call.options.extent = executor::Extent::full;
  for (int round = 0; round < 2; ++round) {
    const Outcome outcome = subject_->run(call);
    ASSERT_EQ(outcome.findings.size(), 1U);
    EXPECT_EQ(outcome.findings[0].kind, Kind::race);
    expect_at(outcome.findings[0].site, "late write");
  }
}

TEST_F(CudaSubject, HasATwinWithAStateOfItsOwnAndTheSameLines) {
  EXPECT_EQ(first_value("counts_calls"), 3);
  const std::unique_ptr<Subject> twin = subject_->twin();
  ASSERT_TRUE(twin);
  EXPECT_EQ(floats_in(twin->run(scaling_call("counts_calls")).outputs.at(0).pieces.at(0)).at(0), 3);
  EXPECT_EQ(first_value("counts_calls"), 6);
  expect_at(twin->run(scaling_call("asserts")).writer.value(), "assertion");
}

TEST_F(CudaSubject, RunsAKernelAndLeavesMainAlone) {
  const Outcome outcome = run("right", 3);
  EXPECT_EQ(outcome.status, Status::completed);
  EXPECT_TRUE(outcome.findings.empty());
  EXPECT_EQ(outcome.statistics.launches, 1U);
  EXPECT_THAT(floats_in(outcome.outputs.at(0).pieces.at(0)), ElementsAre(6, 6, 6));
  EXPECT_EQ(subject_->arch(), 90);
  EXPECT_THAT(subject_->symbols(), Contains("right"));
  EXPECT_THAT(subject_->symbols(), Contains("not_extern_c(float)"));
}

TEST_F(CudaSubject, AMissingSymbolIsNamedAndCostsNothingElse) {
  EXPECT_THAT([&] { run("absent"); }, testing::ThrowsMessage<LoadError>(HasSubstr("absent")));
  EXPECT_EQ(first_value("right"), 6);
}

TEST_F(CudaSubject, StateLastsUntilAResetOrACrash) {
  EXPECT_EQ(first_value("counts_calls"), 3);
  EXPECT_EQ(first_value("counts_calls"), 6);
  subject_->reset();
  subject_->reset();
  EXPECT_EQ(first_value("counts_calls"), 3);
  run("aborts");
  EXPECT_EQ(first_value("counts_calls"), 3);
}

TEST_F(CudaSubject, EmptyArraysAreNullPointers) { EXPECT_EQ(run("wants_null", 0).status, Status::completed); }

TEST_F(CudaSubject, AnOffsetMisalignsThePointerAndExposesNothingBeforeIt) {
  Call call = scaling_call("wants_alignment", 2);
  call.inputs[0].offset = 1;
  call.inputs[0].values = {.rule = Rule::listed, .listed = {1, 5}};
  EXPECT_EQ(subject_->run(call).status, Status::refused);
  call.symbol = "right";
  EXPECT_THAT(floats_in(subject_->run(call).outputs.at(0).pieces.at(0)), ElementsAre(2, 10));
  call.symbol = "reads_before_start";
  const executor::Finding finding = subject_->run(call).findings.at(0);
  EXPECT_EQ(finding.kind, Kind::out_of_bounds);
  expect_at(finding.site, "scale");  // Not in the toolkit's header that defines __ldg.
}

TEST_F(CudaSubject, ARepeatedCallKeepsItsAddressesAndStartsUnwritten) {
  Call call = scaling_call("wants_same_addresses");
  subject_->run(call);
  call.options.again = true;
  call.symbol = "right";
  call.inputs[0].values.first = 4;
  EXPECT_EQ(floats_in(subject_->run(call).outputs.at(0).pieces.at(0)).at(0), 8);
  call.symbol = "wants_same_addresses";
  const Outcome outcome = subject_->run(call);
  ASSERT_EQ(outcome.status, Status::completed);
  EXPECT_THAT(outcome.outputs.at(0).pieces.at(0).states, ElementsAre(ByteState::unwritten));
}

TEST_F(CudaSubject, OnASideStreamALaunchOnTheNullStreamIsAFinding) {
  Call call = scaling_call("right");
  call.options.side_stream = true;
  EXPECT_TRUE(subject_->run(call).findings.empty());
  call.symbol = "ignores_stream";
  EXPECT_EQ(subject_->run(call).findings.at(0).kind, Kind::stream);
}

TEST_F(CudaSubject, ExplainsAnElementByItsStoreElseByTheLaunch) {
  for (const auto& [symbol, mark] : {std::pair{"right", "scale"}, {"writes_nothing", "idle launch"}}) {
    Call call = scaling_call(symbol);
    call.options.trace_writers = true;
    call.explain = {0, 4};
    expect_at(subject_->run(call).writer.value(), mark);
  }
}

TEST_F(CudaSubject, AHugeCallGivesTheSampledBlocksAndIsThenForgotten) {
  constexpr Index count = (Index{1} << 33) + 5;
  Call call = scaling_call("counts_calls", count);
  call.options.extent = executor::Extent::sampled;
  const Outcome outcome = subject_->run(call);
  EXPECT_TRUE(outcome.statistics.sampled);
  const Piece& last = outcome.outputs.at(0).pieces.back();
  EXPECT_EQ(last.first + last.count, count);
  EXPECT_EQ(floats_in(last).at(last.count - 1), 3);
  EXPECT_EQ(first_value("counts_calls"), 3);
}

TEST_F(CudaSubject, AFailedAssertIsARefusalAtItsLine) {
  const Outcome outcome = run("asserts");
  EXPECT_EQ(outcome.status, Status::refused);
  EXPECT_THAT(outcome.message, HasSubstr("count % 4 == 0"));
  expect_at(outcome.writer.value(), "assertion");
  EXPECT_EQ(run("asserts", 4).status, Status::completed);
}

TEST_F(CudaSubject, AnErrorThatDeclinesNothingIsAFault) {
  expect_fault("returns_unknown", Kind::launch_error, "cudaErrorUnknown", "unknown error");
}

TEST_F(CudaSubject, AFailedLaunchIsReportedOnceWhateverFollowsIt) {
  expect_fault("returns_failed_launch", Kind::launch_error, "", "failed launch");
  expect_fault("exits_after_failed_launch", Kind::launch_error, "", "empty launch");
}

TEST_F(CudaSubject, ACallThatWeLackIsOurLimitThoughTheCodeThenAborts) {
  const Outcome outcome = run("calls_cublas");
  EXPECT_EQ(outcome.status, Status::unsupported);
  EXPECT_TRUE(outcome.findings.empty());
  EXPECT_THAT(outcome.limitation.value().what, HasSubstr("cublasSscal"));
  expect_at(outcome.limitation->site, "cublas");
}

TEST_F(CudaSubject, EachWayToEndTheProcessIsACrashAtItsLine) {
  expect_fault("exits", Kind::crash, "called exit(0), after printing: giving up", "exit");
  expect_fault("exits_at_once", Kind::crash, "exited with status 7", "");
  expect_fault("aborts", Kind::crash, "aborted", "abort");
  expect_fault("throws", Kind::crash, "std::invalid_argument: no good", "throw");
  expect_fault("dereferences_null", Kind::crash, "null pointer", "null");
  expect_fault("recurses", Kind::crash, "stack overflow", "recursion");
#ifdef __x86_64__
  expect_fault("divides_by_zero", Kind::crash, "division by zero", "division");
#endif
}

TEST_F(CudaSubject, ADevicePointerUsedOnTheHostIsNamed) { expect_device_pointers_named(); }

TEST_F(CudaSubject, OptimisedHostCodeKeepsItsLines) {
  subject_ =
      load_subject(entry_points_file(),
                   {.nvcc_flags = {"-O3", "-arch=sm_80", "--use_fast_math", "-lcublas", "-ccbin=gcc"}});
  EXPECT_EQ(subject_->arch(), 80);
  expect_device_pointers_named();
  expect_fault("returns_failed_launch", Kind::launch_error, "", "failed launch");
}

TEST_F(CudaSubject, AnEndlessLoopIsAHang) { expect_fault("loops", Kind::hang, "still running", "loop"); }

TEST_F(CudaSubject, AnEndlessSleepIsAHang) { expect_fault("sleeps", Kind::hang, "asleep", "sleep"); }

TEST_F(CudaSubject, SurvivesCodeThatClosesItsChannel) {
  EXPECT_EQ(run("closes_descriptors").status, Status::unsupported);
  EXPECT_EQ(first_value("right"), 6);
}

TEST_F(CudaSubject, KeepsOnlyTheEndOfWhatIsPrinted) {
  const Outcome outcome = run("prints");
  EXPECT_EQ(outcome.status, Status::completed);
  EXPECT_THAT(outcome.printed, testing::EndsWith("line 99999\n"));
  EXPECT_LE(outcome.printed.size(), 4096U);
}

TEST_F(CudaSubject, CodeThatHoardsMemoryIsStoppedWithNoVerdict) {
  const ScopedVariable limit("WARPCHECK_MEMORY_MIB", "100");
  subject_ = load_subject(entry_points_file(), {});
  EXPECT_THAT(run("hoards").limitation.value().what, HasSubstr("over 100 MiB"));
  EXPECT_EQ(first_value("right"), 6);
}

TEST_F(CudaSubject, AWorkersMemoryStaysFlatOverManyCalls) {
  const auto bytes_after = [&](int calls) {
    for (int k = 0; k < calls; ++k) run("counts_pages", 1 + k % 100);
    return first_value("counts_pages") / 3 * static_cast<float>(getpagesize());
  };
  const float settled = bytes_after(3000);
  EXPECT_LT(bytes_after(6000) - settled, 6000 * 50);
}

// A harness in a process of its own, which is signalled once a file of this name shows in its temporary
// folder.
class SignalledHarness : public testing::Test {
 protected:
  int run_until(const std::string& file, int signal) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // Whatever it leaves behind becomes our child.
    const pid_t harness = fork();
    if (harness == 0) _exit(check_forever());
    int status = 0;
    while (!shows(file)) {
      if (waitpid(harness, &status, WNOHANG) != 0) return status;
      usleep(2000);
    }
    kill(harness, signal);
    waitpid(harness, &status, 0);
    return status;
  }

  // Waits for every process left, and counts those that were not killed but went on to their own end.
  static int survivors() {
    int count = 0;
    for (int status = 0; wait(&status) > 0;) count += WIFEXITED(status) ? 1 : 0;
    return count;
  }

  TemporaryFolder folder_;

 private:
  [[nodiscard]] int check_forever() const try {
    setenv("TMPDIR", folder_.path().c_str(), 1);
    handle_interrupts();
    const std::unique_ptr<Subject> subject = load_subject(entry_points_file(), {});
    subject->run(scaling_call("right"));
    write_file(fs::directory_iterator(folder_.path())->path() / "loaded", "");
    while (true) subject->run(scaling_call("sleeps"));
  } catch (const Interrupted&) {
    return 0;
  }

  [[nodiscard]] bool shows(const std::string& file) const {
    std::error_code error;
    for (fs::recursive_directory_iterator at(folder_.path(), error), end; !error && at != end;
         at.increment(error)) {
      if (at->path().filename() == file) return true;
    }
    return false;
  }
};

TEST_F(SignalledHarness, AnInterruptDuringACallLeavesNoWorkerAndNoFolder) {
  EXPECT_EQ(run_until("loaded", SIGINT), 0);
  EXPECT_EQ(survivors(), 0);
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(SignalledHarness, TerminationDuringTheBuildLeavesNoFolder) {
  const TemporaryFolder empty_cache;
  const ScopedVariable cache("WARPCHECK_CACHE_DIR", empty_cache.path());
  EXPECT_EQ(run_until("unit.cpp4.ii", SIGTERM), 0);
  survivors();  // One of nvcc's steps may have just ended by itself.
  EXPECT_TRUE(fs::is_empty(folder_.path()));
  EXPECT_TRUE(fs::is_empty(empty_cache.path())) << "the build went on to its end";
}

TEST_F(SignalledHarness, WorkersDieWithAHarnessThatIsKilled) {
  const TemporaryFolder empty_cache;
  const ScopedVariable cache("WARPCHECK_CACHE_DIR", empty_cache.path());
  EXPECT_TRUE(WIFSIGNALED(run_until("unit.cpp4.ii", SIGKILL)));
  survivors();
  EXPECT_TRUE(fs::is_empty(empty_cache.path())) << "the build went on to its end";
}

}  // namespace
}  // namespace warpcheck::runner

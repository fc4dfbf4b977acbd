// The GPU back end. The tests named Simulated bind it to the executor, and so need no device.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "runner/gpu/card.h"
#include "runner/subject.h"
#include "runner/testing.h"

namespace warpcheck::runner {
namespace {

using executor::ByteState;
using executor::Kind;
using Status = Outcome::Status;

constexpr const char* file = WARPCHECK_SOURCE_DIR "/runner/gpu/test_files/entry_points.cu";

std::optional<Index> first_unwritten(const Output& output) {
  for (const Piece& piece : output.pieces) {
    const auto found = std::ranges::find(piece.states, ByteState::unwritten);
    if (found != piece.states.end()) return piece.first + (found - piece.states.begin());
  }
  return std::nullopt;
}

Call on_side_stream(const std::string& symbol) {
  Call call = scaling_call(symbol);
  call.options.side_stream = true;
  return call;
}

class AnyGpu : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (GetParam() == Backend::gpu && !has_card()) GTEST_SKIP() << "this machine has no GPU";
    subject_ = load_subject(file, {.backend = GetParam()});
  }

  Outcome run(const Call& call) { return subject_->run(call); }

  std::vector<float> values(const Call& call) {
    const Outcome outcome = run(call);
    EXPECT_EQ(outcome.status, Status::completed) << outcome.limitation.value_or(executor::Limitation{}).what;
    for (const executor::Finding& finding : outcome.findings) ADD_FAILURE() << finding.message;
    return floats_in(outcome.outputs.at(0).pieces.at(0));
  }

  // The one finding of the call, after which the subject still works.
  void expect_fault(const Call& call, Kind kind, const std::string& message, const std::string& mark) {
    SCOPED_TRACE(call.symbol);
    const Outcome outcome = run(call);
    ASSERT_EQ(outcome.findings.size(), 1U);
    const executor::Finding& finding = outcome.findings[0];
    EXPECT_EQ(name(finding.kind), name(kind));
    EXPECT_NE(finding.message.find(message), std::string::npos) << finding.message;
    EXPECT_EQ(finding.site.lines.at(0).line, marked(mark, file).line);
    EXPECT_EQ(values(scaling_call("right")).at(0), 6);
  }

  std::unique_ptr<Subject> subject_;
};

class RealGpu : public AnyGpu {};

TEST_P(AnyGpu, RightCodeGivesItsValuesAndNoFinding) {
  EXPECT_EQ(values(scaling_call("right", 3)), std::vector<float>(3, 6));
  const executor::CallStatistics statistics = run(scaling_call("right", 1000)).statistics;
  EXPECT_EQ(statistics.launches, 1U);
  EXPECT_EQ(statistics.blocks_run, 4U);
  EXPECT_EQ(run(scaling_call("right", 0)).status, Status::completed);
  EXPECT_EQ(run(scaling_call("declines")).status, Status::refused);
  for (const char* symbol : {"right", "forks_and_joins"}) {
    Call call = on_side_stream(symbol);
    call.inputs[0].offset = call.outputs[0].offset = 1;
    EXPECT_EQ(values(call), std::vector<float>(5, 6));
    call.options.again = true;
    call.inputs[0].values.first = 4;
    EXPECT_EQ(values(call), std::vector<float>(5, 8));
  }
}

TEST_P(AnyGpu, InputsMadeOnTheDeviceAreThoseOfTheHost) {
  constexpr Index side = 70;
  for (const ElementType type :
       {ElementType::float32, ElementType::float64, ElementType::float16, ElementType::bfloat16}) {
    for (auto rule = Rule::constant; rule <= Rule::outliers; rule = Rule(static_cast<int>(rule) + 1)) {
      const bool wide = type == ElementType::float64;
      Call call = scaling_call("copies_bytes", side * side * size_of(type));
      call.inputs[0] = {"x", type, {side, side}, {side, 1}, 1, {rule, 7, -1100.3, 1100, {}, {{75, 0.5}}},
                        wide};
      call.outputs[0].type = type;
      call.outputs[0].shape = {side * side};
      const Piece piece = run(call).outputs.at(0).pieces.at(0);
      const std::vector<double> wanted = logical_values(call.inputs[0]);
      ASSERT_EQ(piece.count, side * side);
      for (Index k = 0; k < piece.count; ++k) {
        const double value = load_element(type, &piece.data.at(k * size_of(type)));
        ASSERT_TRUE(std::isnan(wanted[k])
                        ? std::isnan(value)
                        : value == wanted[k] && std::signbit(value) == std::signbit(wanted[k]))
            << name(rule) << " at " << k << ": " << value << " and " << wanted[k];
      }
    }
  }
}

TEST_P(AnyGpu, WhatNothingWroteShows) {
  values(scaling_call("right"));
  EXPECT_EQ(first_unwritten(run(scaling_call("leaves_the_last")).outputs.at(0)), 4);
  EXPECT_TRUE(std::isnan(values(scaling_call("reads_past_the_end")).at(4)));
  EXPECT_TRUE(std::isnan(values(scaling_call("reads_fresh_memory")).at(0)));
  Call of_empty = scaling_call("copies_bytes", 8);
  of_empty.inputs[0].unwritten = true;
  EXPECT_EQ(first_unwritten(run(of_empty).outputs.at(0)), 0);
  of_empty.inputs[0].unwritten = false;
  EXPECT_EQ(first_unwritten(run(of_empty).outputs.at(0)), 2);
}

TEST_P(AnyGpu, WritesToGuardZonesAndInputsAreFindings) {
  expect_fault(scaling_call("writes_past_the_end"), Kind::out_of_bounds, "just past the end of y", "scale");
  expect_fault(scaling_call("writes_before_the_start"), Kind::out_of_bounds, "8 bytes before the start of y",
               "before");
  expect_fault(scaling_call("changes_its_input"), Kind::input_modified, "x was changed, first at element 3",
               "change");
}

TEST_P(AnyGpu, ADeviceFaultIsAFindingAndTheWorkerRestarts) {
  expect_fault(scaling_call("writes_far_away"), Kind::out_of_bounds, "cudaErrorIllegalAddress", "far");
  expect_fault(scaling_call("writes_misaligned"), Kind::misaligned, "cudaErrorMisalignedAddress",
               "misaligned");
  expect_fault(scaling_call("asserts_on_device"), Kind::crash, "cudaErrorAssert", "assert");
  expect_fault(scaling_call("ignores_a_failed_launch"), Kind::launch_error, "block (1025,1,1)",
               "failed launch");
}

TEST_P(AnyGpu, ACallThatDoesNotFitIsNotRun) {
  EXPECT_EQ(run(scaling_call("right", Index{1} << 38)).status, Status::no_room);
  EXPECT_EQ(values(scaling_call("right")).at(0), 6);
}

TEST_P(RealGpu, WorkOffTheCallersStreamIsAFinding) {
  // Loading a kernel waits for the device, so only a later call can run early or late.
  for (const char* symbol : {"right", "forks_without_joining"}) run(scaling_call(symbol));
  expect_fault(on_side_stream("forks_without_joining"), Kind::stream, "still being written", "scale");
  expect_fault(on_side_stream("ignores_stream"), Kind::stream, "ran before", "scale");
}

TEST_P(RealGpu, AKernelThatNeverEndsIsAHangAtItsLaunch) {
  expect_fault(scaling_call("never_ends"), Kind::hang, "had not ended", "endless");
}

TEST_P(RealGpu, EveryElementOfAHugeOutputMustBeWritten) {
  constexpr Index count = (Index{1} << 32) + 5;
  const auto huge = [&](const std::string& symbol) {
    Call call = scaling_call(symbol, count);
    call.options.extent = executor::Extent::sampled;
    return run(call);
  };
  const Outcome outcome = huge("right");
  if (outcome.status == Status::no_room) GTEST_SKIP() << outcome.message;
  EXPECT_FALSE(outcome.statistics.sampled);
  EXPECT_EQ(floats_in(outcome.outputs.at(0).pieces.back()).back(), 6);
  EXPECT_EQ(first_unwritten(outcome.outputs.at(0)), std::nullopt);
  EXPECT_EQ(first_unwritten(huge("leaves_one_in_the_middle").outputs.at(0)), count / 3);
  EXPECT_EQ(first_unwritten(huge("counts_in_32_bits").outputs.at(0)), 5);
}

TEST_P(RealGpu, TimingNoticesWorkLeftOnAnotherStream) {
  for (const bool hidden : {false, true}) {
    Call call = scaling_call(hidden ? "forks_without_joining" : "forks_and_joins", 1 << 20);
    call.timings = 5;
    const Timing timing = run(call).timing;
    EXPECT_EQ(timing.microseconds.size(), 5U);
    EXPECT_EQ(timing.other_streams, hidden);
  }
}

INSTANTIATE_TEST_SUITE_P(Simulated, AnyGpu, testing::Values(Backend::simulated_gpu));
INSTANTIATE_TEST_SUITE_P(Device, AnyGpu, testing::Values(Backend::gpu));
INSTANTIATE_TEST_SUITE_P(Device, RealGpu, testing::Values(Backend::gpu));

}  // namespace
}  // namespace warpcheck::runner

// The worker, through the Subject that the harness uses. Loading takes seconds, so the tests share one
// process.
#include <gmock/gmock.h>

#include <algorithm>

#include "runner/subject.h"
#include "runner/system/files.h"
#include "runner/testing.h"

namespace warpcheck::runner {
namespace {

using executor::ByteState;
using executor::Kind;
using Status = Outcome::Status;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* file = WARPCHECK_SOURCE_DIR "/runner/pytorch/test_files/behaviours.py";

// The nightly run repeats these tests so.
bool has_real_headers() { return environment_value("WARPCHECK_REAL_HEADERS") == "1"; }

Subject& subject() {
  static const std::unique_ptr<Subject> loaded = load_subject(file, {});
  return *loaded;
}

Argument literal(std::string text) { return {.kind = Argument::Kind::literal, .text = std::move(text)}; }

// ModelNew(behaviour)(x, 2), where every element of x is 3.
Call call_of(const std::string& behaviour, Index count = 5) {
  Call call = scaling_call("", count);
  call.constructor = {literal("'" + behaviour + "'")};
  call.arguments.resize(2);
  return call;
}

Outcome run(const std::string& behaviour) { return subject().run(call_of(behaviour)); }

std::vector<float> values_of(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, Status::completed)
      << outcome.message << (outcome.limitation ? outcome.limitation->what : "");
  for (const executor::Finding& finding : outcome.findings) ADD_FAILURE() << finding.message;
  return floats_in(outcome.outputs.at(0).pieces.at(0));
}

void expect_at(const executor::Site& site, const std::string& mark) {
  const std::string source = read_file(file).value();
  const std::size_t at = std::min(source.find("  // " + mark + "\n"), source.find("  # " + mark + "\n"));
  const std::string above = source.substr(0, at);
  ASSERT_FALSE(site.lines.empty()) << mark;
  EXPECT_EQ(site.lines.front().file, file);
  EXPECT_EQ(site.lines.front().line, 1 + std::count(above.begin(), above.end(), '\n')) << mark;
}

void expect_fault(const std::string& behaviour, Kind kind, const std::string& message,
                  const std::string& mark = "") {
  SCOPED_TRACE(behaviour);
  const Outcome outcome = run(behaviour);
  ASSERT_EQ(outcome.findings.size(), 1U)
      << outcome.message << (outcome.limitation ? outcome.limitation->what : "");
  EXPECT_EQ(name(outcome.findings[0].kind), name(kind));
  EXPECT_THAT(outcome.findings[0].message, HasSubstr(message));
  if (!mark.empty()) expect_at(outcome.findings[0].site, mark);
}

void expect_refusal(const Outcome& outcome, const std::string& message, const std::string& mark) {
  ASSERT_EQ(outcome.status, Status::refused);
  EXPECT_THAT(outcome.message, HasSubstr(message));
  expect_at(outcome.writer.value(), mark);
}

TEST(PyTorchWorker, RightWaysGiveTheProductAndNoFinding) {
  for (const char* behaviour : {"right", "in_half", "through_operators", "in_a_thread", "on_a_joined_stream",
                                "padded", "one_by_one", "under_autocast"}) {
    SCOPED_TRACE(behaviour);
    EXPECT_THAT(values_of(run(behaviour)), ElementsAre(6, 6, 6, 6, 6));
  }
}

TEST(PyTorchWorker, TakesAndReturnsHalfTensors) {
  Call call = call_of("right", 1);
  call.inputs[0].type = ElementType::bfloat16;
  const Output output = subject().run(call).outputs.at(0);
  ASSERT_EQ(output.type, ElementType::bfloat16);
  EXPECT_EQ(load_element(ElementType::bfloat16, output.pieces.at(0).data.data()), 6);
}

TEST(PyTorchWorker, PlacesKernelFaultsAtTheLineInsideTheString) {
  expect_fault("one_too_many", Kind::out_of_bounds, "past the end of x", "store");
  expect_fault("frees_too_early", Kind::out_of_bounds, "freed", "store");
}

TEST(PyTorchWorker, FindsAHostReadOfADevicePointer) {
  expect_fault("reads_on_the_host", Kind::crash, "dereferenced device pointer x", "host read");
}

TEST(PyTorchWorker, KeepsUnwrittenElementsThroughPyTorchsCopies) {
  const std::vector<ByteState> states = run("one_too_few").outputs.at(0).pieces.at(0).states;
  ASSERT_EQ(states.size(), 5U);
  EXPECT_EQ(states[3], ByteState::defined);
  EXPECT_EQ(states[4], ByteState::unwritten);
}

TEST(PyTorchWorker, FindsAResultThatNoKernelHadAPartIn) {
  expect_fault("with_a_decoy", Kind::no_kernel, "no kernel's work", "forward");
  EXPECT_EQ(run("falls_back").statistics.launches, 0U);
}

TEST(PyTorchWorker, ComputesCublasProductsAsNoKernelOfTheFiles) {
  const Outcome outcome = run("by_cublas");
  EXPECT_THAT(values_of(outcome), ElementsAre(6, 6, 6, 6, 6));
  EXPECT_EQ(outcome.statistics.launches, 0U);
  expect_fault("overruns_in_cublas", Kind::out_of_bounds,
               has_real_headers() ? "the last 4 past the end of x" : "4 bytes past the end of x");
}

TEST(PyTorchWorker, LeavesALongLoopOfCallsUnfinishedAndUnblamed) {
  const Outcome outcome = subject().run(call_of("one_by_one", 1 << 20));
  EXPECT_EQ(outcome.status, Status::unjudged);
  EXPECT_THAT(outcome.findings, testing::IsEmpty());
  EXPECT_GT(outcome.statistics.cost, 10'000'000U);
}

TEST(PyTorchWorker, FindsChangedInputs) {
  expect_fault("in_place", Kind::input_modified, "x", "store");
  expect_fault("clears_the_input", Kind::input_modified, "zero changes the input x", "clear");
}

TEST(PyTorchWorker, FindsWorkLeftOnAnotherStream) {
  expect_fault("on_a_loose_stream", Kind::stream, "before the caller reads it");
}

TEST(PyTorchWorker, CallsTheSameInstanceAgainAndOtherwiseANewOne) {
  Call call = call_of("remembers");
  EXPECT_THAT(values_of(subject().run(call)), Each(6));
  call.inputs[0].values.first = 4;
  call.options.again = true;
  EXPECT_THAT(values_of(subject().run(call)), Each(6));
  call.options.again = false;
  EXPECT_THAT(values_of(subject().run(call)), Each(8));
}

TEST(PyTorchWorker, ChecksAndAssertionsAreRefusals) {
  expect_refusal(run("checks"), "x is on the cpu", "check");
  expect_refusal(run("mixes_devices"), "same device", "mix");
  Call call = call_of("right");
  call.constructor.push_back(literal("(10, 10)"));
  expect_refusal(subject().run(call), "the window is too large", "constructor");
}

TEST(PyTorchWorker, MistakesInPythonAreCrashes) {
  expect_fault("misspells", Kind::crash, "AttributeError", "misspelt");
  expect_fault(
      "omits_an_argument", Kind::crash,
      has_real_headers() ? "scale(): incompatible function arguments" : "scale() takes (Tensor, float)",
      "omitted");
  expect_fault("exits", Kind::crash, "exit(3)", "exit");
  expect_fault("returns_nothing", Kind::wrong_shape, "returns None", "forward");
}

TEST(PyTorchWorker, WhatItCannotEmulateIsNamedAsOurLimit) {
  for (const std::string feature : {"cupy", "graphs"}) {
    const Outcome outcome = run("uses_" + feature);
    ASSERT_EQ(outcome.status, Status::unsupported) << feature;
    EXPECT_THAT(outcome.limitation->what, HasSubstr(feature));
    expect_at(outcome.limitation->site, feature);
  }
}

TEST(PyTorchWorker, SamplesAnInputTooLargeToHoldAndKeepsNothingOfIt) {
  Call call = call_of("right", Index{1} << 30);
  call.options.extent = executor::Extent::sampled;
  const Outcome outcome = subject().run(call);
  EXPECT_TRUE(outcome.statistics.sampled);
  // The real headers bring variables in device memory, which the skipped blocks might have changed.
  EXPECT_EQ(outcome.forgotten, !has_real_headers());
  EXPECT_EQ(values_of(outcome).at(0), 6);
}

TEST(PyTorchWorker, ListsTheStateThatPlainPyTorchWouldMake) {
  Call call = call_of("right");
  call.list_state = true;
  const std::vector<StateTensor> state = subject().run(call).state;
  ASSERT_EQ(state.size(), 3U);
  EXPECT_EQ(state[0].path, "factor");
  EXPECT_EQ(state[2].path, "linear.weight");
  // After torch.manual_seed(42): nn.Linear(2, 1, bias=False), and then torch.rand(2) on the CPU.
  EXPECT_THAT(state[2].values, ElementsAre(0.5406103730201721, 0.5869042277336121));
  EXPECT_NE(state[1].values.at(0), 0.38286375999450684);
}

TEST(PyTorchWorker, GivesTheModelsTensorsTheValuesOfInputs) {
  Call call = call_of("by_the_buffer");
  call.inputs.push_back({.name = "factor", .shape = {1}, .strides = {1}, .values = {.first = 7}});
  call.state = {{"factor", 1}};
  call.options.side_stream = true;
  EXPECT_THAT(values_of(subject().run(call)), Each(21));
  call.state = {{"linear.weight", 1}};
  EXPECT_EQ(subject().run(call).status, Status::unsupported);
}

}  // namespace
}  // namespace warpcheck::runner

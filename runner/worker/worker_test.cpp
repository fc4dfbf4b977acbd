#include <gmock/gmock.h>

#include "runner/testing.h"
#include "runner/worker/outputs.h"
#include "runner/worker/watchdog.h"

namespace warpcheck::runner {
namespace {

using executor::ByteState;
using executor::Extent;
using testing::ElementsAre;

// How a call that goes on like `second` for ever is ended within an hour, and after how many seconds.
std::string ending(Sample second, Watchdog& watchdog) {
  watchdog.observe({});
  second.call = 1;
  for (int elapsed = 0; elapsed < 3600; ++elapsed) {
    if (const auto overrun = watchdog.observe(second)) {
      return (overrun->hang ? "hang " : "given up ") + std::to_string(elapsed);
    }
  }
  return "never";
}

std::string ending(const Sample& second) {
  Watchdog watchdog(false);
  return ending(second, watchdog);
}

TEST(Watchdog, AnInterpreterGetsLongerAndAFileThatHasHungGetsLess) {
  Watchdog watchdog(true);
  EXPECT_EQ(ending({.in_user_code = true, .computing = 1}, watchdog), "hang 6");
  EXPECT_EQ(ending({.in_user_code = true, .computing = 1}, watchdog), "hang 2");
}

TEST(Watchdog, HostCodeGetsTwoSecondsAndMoreForItsWork) {
  EXPECT_EQ(ending({.in_user_code = true, .computing = 1}), "hang 3");
  EXPECT_EQ(ending({.work = 2.5e6, .in_user_code = true, .computing = 1}), "hang 5");
}

TEST(Watchdog, ALargeOrSampledCallIsGivenUpRatherThanCalledAHang) {
  EXPECT_EQ(ending({.work = 1e9, .in_user_code = true, .computing = 1}), "given up 7");
  EXPECT_EQ(ending({.extent = Extent::sampled, .in_user_code = true, .computing = 1}), "given up 7");
  EXPECT_EQ(ending({.work = 1e9, .extent = Extent::full, .in_user_code = true, .computing = 1}), "hang 1003");
}

TEST(Watchdog, TheExecutorsTimeIsNotTheUsers) {
  EXPECT_EQ(ending({.computing = 1}), "given up 301");
  EXPECT_EQ(ending({.extent = Extent::full, .computing = 1}), "never");
}

TEST(Watchdog, ALoopAroundLaunchesIsAHang) {
  EXPECT_EQ(ending({.runtime_calls = 5000, .computing = 1}), "hang 6");
}

TEST(Watchdog, SleepCountsAndWaitingForAProcessorDoesNot) {
  EXPECT_EQ(ending({.in_user_code = true, .asleep = 1}), "hang 11");
  EXPECT_EQ(ending({.in_user_code = true}), "never");
}

TEST(Watchdog, OnAGpuWaitingCountsHoweverItIsDone) {
  const auto ending_on_gpu = [](const Sample& second) {
    Watchdog watchdog(false, true);
    return ending(second, watchdog);
  };
  EXPECT_EQ(ending_on_gpu({.in_user_code = true, .computing = 0.5, .asleep = 0.5}), "hang 11");
  EXPECT_EQ(ending_on_gpu({.work = 1e10, .in_user_code = true, .asleep = 1}), "given up 121");
}

TEST(Watchdog, EachCallStartsAfresh) {
  Watchdog watchdog(false);
  for (std::uint64_t second = 0; second < 100; ++second) {
    EXPECT_FALSE(watchdog.observe({.call = 1 + second / 2, .in_user_code = true, .computing = 1}));
  }
}

void put(executor::Storage& storage, Index position, float value) {
  const std::vector states(sizeof value, ByteState::defined);
  storage.write(position * sizeof value, std::as_bytes(std::span(&value, 1)), states);
}

// Empty unless the element is in a piece, and defined.
std::optional<float> element(const std::vector<Piece>& pieces, Index index) {
  for (const Piece& piece : pieces) {
    const Index at = index - piece.first;
    if (at >= 0 && at < piece.count &&
        piece.states[piece.states.size() == 1 ? 0 : at] == ByteState::defined) {
      return floats_in(piece).at(at);
    }
  }
  return std::nullopt;
}

TEST(Outputs, AViewIsReadInRowMajorOrder) {
  const auto storage = executor::dense_storage(7 * sizeof(float));
  for (int i = 0; i < 7; ++i) put(*storage, i, static_cast<float>(i));
  const std::vector<Piece> pieces =
      collect_pieces(*storage, {.shape = {2, 3}, .strides = {1, 2}, .offset = 1}, {});
  ASSERT_EQ(pieces.size(), 1U);
  EXPECT_THAT(floats_in(pieces[0]), ElementsAre(1, 3, 5, 2, 4, 6));
  EXPECT_THAT(pieces[0].states, ElementsAre(ByteState::defined));
}

TEST(Outputs, OneBadByteSpoilsItsElement) {
  const auto storage = executor::dense_storage(4 * sizeof(float));
  storage->mark({0, 16}, ByteState::defined);
  storage->mark({7, 1}, ByteState::unwritten);
  storage->mark({8, 1}, ByteState::poisoned);
  storage->mark({12, 1}, ByteState::poisoned);
  storage->mark({13, 1}, ByteState::unknown);
  EXPECT_THAT(collect_pieces(*storage, {.shape = {4}}, {}).at(0).states,
              ElementsAre(ByteState::defined, ByteState::unwritten, ByteState::poisoned, ByteState::unknown));
}

TEST(Outputs, AHugeOutputThatNothingWroteShowsAsUnwritten) {
  constexpr Index count = Index{1} << 33;
  const auto storage = executor::fresh_storage(count * sizeof(float));
  const std::vector<Piece> pieces = collect_pieces(*storage, {.shape = {count}}, {.extent = Extent::sampled});
  Index end = -1;
  for (const Piece& piece : pieces) {
    EXPECT_GT(piece.first, end);
    EXPECT_THAT(piece.states, ElementsAre(ByteState::unwritten));
    end = piece.first + piece.count;
  }
  EXPECT_EQ(end, count);
}

TEST(Outputs, WhatWasStoredInAHugeOutputIsFoundThroughItsStrides) {
  constexpr Index side = 70001;
  const auto storage = executor::fresh_storage(side * side * sizeof(float));
  put(*storage, 60000 * side + 123, 7);
  const executor::CallOptions sampled{.extent = Extent::sampled};
  EXPECT_EQ(element(collect_pieces(*storage, {.shape = {side, side}, .strides = {side, 1}}, sampled),
                    60000 * side + 123),
            7);
  EXPECT_EQ(element(collect_pieces(*storage, {.shape = {side, side}, .strides = {1, side}}, sampled),
                    123 * side + 60000),
            7);
}

}  // namespace
}  // namespace warpcheck::runner

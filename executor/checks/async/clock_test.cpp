#include "executor/checks/async/clock.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace warpcheck::executor {
namespace {

TEST(Clock, AnswersAsOneWithATimeForEachLane) {
  constexpr std::uint32_t agents = 4;
  constexpr std::uint32_t times = 8;
  constexpr std::array<Mask, 7> masks{all_lanes, 1, ~1U, 0xFFFF, 0xFFFF0000, 0x00FFFF00, 0xAAAAAAAA};
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::array<Clock, 2> clocks;
    std::array<std::array<PerLane<std::uint32_t>, agents>, 2> exact{};
    const auto raise = [](PerLane<std::uint32_t>& own, const PerLane<std::uint32_t>& other) {
      std::ranges::transform(own, other, own.begin(), std::ranges::max);
    };
    for (int step = 0; step < 30; ++step) {
      const std::uint32_t n = random() % 2;
      if (const std::uint32_t action = random() % 8; action == 0) {
        clocks[n].join(clocks[1 - n]);
        for (std::uint32_t agent = 0; agent < agents; ++agent) raise(exact[n][agent], exact[1 - n][agent]);
      } else if (action == 1) {
        clocks[n].copy_times(2, 2);
        for (std::uint32_t agent = 0; agent < 2; ++agent) raise(exact[n][2 + agent], exact[n][agent]);
      } else {
        const std::uint32_t agent = random() % agents;
        const std::uint32_t time = random() % times;
        const Mask lanes = masks[random() % masks.size()];
        clocks[n].advance(agent, time, lanes);
        for (const int lane : LanesOf{lanes}) exact[n][agent][lane] = std::max(exact[n][agent][lane], time);
      }
      for (std::uint32_t at = 0; at < agents * times; ++at) {
        const auto is_past = [&](int lane) { return exact[n][at / times][lane] > at % times; };
        ASSERT_EQ(clocks[n].lanes_past(at / times, at % times), lanes_where(is_past)) << "trial " << trial;
      }
    }
  }
}

}  // namespace
}  // namespace warpcheck::executor

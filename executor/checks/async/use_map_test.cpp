#include "executor/checks/async/use_map.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace warpcheck::executor {
namespace {

// Each use is by an agent of its own, so none stands for another.
TEST(UseMap, AScatteredAccessMeetsExactlyTheEarlierUsesOfItsBytes) {
  constexpr std::uint32_t words = 64;
  const Instruction instruction{};
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    UseMap map(4 * words);
    std::array<std::set<std::uint32_t>, words> users;
    for (std::uint32_t agent = 0; agent < 8; ++agent) {
      std::vector<SharedRange> ranges(1 + random() % 12);
      std::set<std::uint32_t> expected;
      for (SharedRange& range : ranges) {
        const std::uint32_t word = random() % words;
        range = {4 * word, 4};
        expected.insert(users[word].begin(), users[word].end());
        users[word].insert(agent);
      }
      std::set<std::uint32_t> met;
      map.add(ranges, {.agent = agent, .instruction = &instruction, .operation = Operation::write},
              [&](const SharedUse& earlier, std::uint32_t /*offset*/) { met.insert(earlier.agent); });
      expected.erase(agent);
      met.erase(agent);
      ASSERT_EQ(met, expected) << "trial " << trial;
    }
  }
}

}  // namespace
}  // namespace warpcheck::executor

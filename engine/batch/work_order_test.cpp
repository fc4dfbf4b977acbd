#include "engine/batch/work_order.h"

#include <gtest/gtest.h>

namespace warpcheck::engine {
namespace {

using Turn = std::optional<WorkOrder::Turn>;

TEST(WorkOrder, OneThreadFinishesAProblemBeforeItBeginsTheNext) {
  WorkOrder order({"a", "b", "", "a", "", "b"});
  std::vector<std::pair<std::size_t, bool>> dealt;
  for (Turn turn; (turn = order.after(turn));) dealt.emplace_back(turn->job, turn->has_more);
  const decltype(dealt) expected{{0, true}, {3, false}, {1, true}, {5, false}, {2, false}, {4, false}};
  EXPECT_EQ(dealt, expected);
}

TEST(WorkOrder, ThreadsShareAProblemOnlyWhenNoOtherIsLeftToBegin) {
  WorkOrder order({"a", "a", "b", "b", "b", "c"});
  EXPECT_EQ(order.after({}).value().job, 0);
  EXPECT_EQ(order.after({}).value().job, 2);
  const Turn third = order.after({});
  EXPECT_EQ(third.value().job, 5);
  EXPECT_EQ(order.after(third).value().job, 3);
  order.cancel();
  EXPECT_FALSE(order.after({}));
}

}  // namespace
}  // namespace warpcheck::engine

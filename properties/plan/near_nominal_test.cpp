#include "properties/plan/near_nominal.h"

#include <gmock/gmock.h>

#include "properties/cases/generate.h"

namespace warpcheck::properties {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::Ge;
using ::testing::IsEmpty;
using ::testing::Lt;
using ::testing::Not;
using ::testing::Truly;

// A product whose first launch prepares the operands of its second, from n = 2560 on.
class PreparedOperands : public ::testing::Test {
 protected:
  PreparedOperands() { learn(Domain::nominal, 4096, false, 3e7); }

  void learn(Domain domain, Index n, bool finishes, double cost, std::uint64_t kernel = 1) {
    Case c = plain_case(op_, Precision::float32, {n});
    c.domain = domain;
    c.finish_short_launches = finishes;
    Judgement judgement;
    judgement.statistics.kernels = {kernel};
    judgement.statistics.sampled = true;
    judgement.compared = finishes;
    judgement.cost = cost;
    evidence_.learn(c, judgement);
  }

  // The sizes of the recipe's cases that finish their short launches, or of those that do not.
  std::vector<Index> sizes(void (*recipe)(const Situation&, Cases&), bool finishing) {
    Cases cases;
    recipe({space_, evidence_, {}, CostModel(op_), 1}, cases);
    std::vector<Index> found;
    for (const Case& c : cases) {
      if (c.finish_short_launches == finishing) found.push_back(c.sizes[0]);
    }
    return found;
  }

  const Contract& op_ = *reference::find_contract("triu_matmul");
  const CaseSpace space_{op_, runner::Interface::c_entry_point, Precision::float32};
  Evidence evidence_;
};

TEST_F(PreparedOperands, EachRecipeFinishesThemJustAboveTheWitness) {
  learn(Domain::shapes, 2560, true, 2e8);
  const auto is_odd = Truly([](Index n) { return n % 2 != 0; });
  const auto near_witness = Each(AllOf(Ge(2560), Lt(2700)));
  EXPECT_THAT(sizes(add_ragged_near_nominal, true), AllOf(near_witness, Contains(is_odd)));
  EXPECT_THAT(sizes(add_unaligned_near_nominal, true),
              AllOf(near_witness, Not(IsEmpty()), Each(Not(is_odd))));
  EXPECT_THAT(sizes(add_values_near_nominal, true), AllOf(near_witness, Contains(2560), Contains(is_odd)));
  EXPECT_THAT(sizes(add_values_near_nominal, false), IsEmpty());
}

TEST_F(PreparedOperands, PastTheBudgetCasesAreSampledNearTheNominalSize) {
  learn(Domain::shapes, 2560, true, 1e9);
  EXPECT_THAT(sizes(add_ragged_near_nominal, true), IsEmpty());
  EXPECT_THAT(sizes(add_ragged_near_nominal, false), AllOf(Not(IsEmpty()), Each(Ge(3900))));
  EXPECT_THAT(sizes(add_values_near_nominal, false), Not(IsEmpty()));
}

TEST_F(PreparedOperands, TheWitnessOfOtherKernelsIsNoGuide) {
  learn(Domain::shapes, 2560, true, 2e8, 2);
  EXPECT_THAT(sizes(add_ragged_near_nominal, true), IsEmpty());
}

}  // namespace
}  // namespace warpcheck::properties

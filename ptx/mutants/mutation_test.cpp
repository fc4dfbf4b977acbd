#include "ptx/mutants/mutation.h"

#include <gtest/gtest.h>

#include <set>

#include "ptx/mutant_kinds.h"
#include "ptx/mutants/equivalence.h"
#include "ptx/parse/parser.h"

namespace warpcheck::ptx {
namespace {

Function kernel(const std::string& body) {
  return parse(
             ".version 8.0 .target sm_90 .address_size 64 .entry k() {"
             ".reg .pred %p<4>; .reg .b32 %r<9>; .reg .b64 %d<9>; .reg .f32 %f<4>;" +
             body + "}")
      .functions.at(0);
}

// Whether some mutation of statement `at` is proved to change nothing.
bool has_proof(const std::string& body, std::uint32_t at = 0) {
  const Function function = kernel(body);
  Equivalence equivalence(function);
  for (const Mutation& mutation : mutations(function.body.at(at))) {
    if (!equivalence.proof(at, mutation).empty()) return true;
  }
  return false;
}

TEST(Mutation, EveryKindOfFaultIsPlanted) {
  std::set<std::string_view> kinds;
  for (const Statement& statement : kernel("setp.lt.s32 %p0, %r0, %r1; bar.sync 0; membar.gl;"
                                           "st.global.u32 [%d0], %r0; sub.f32 %f0, %f1, %f2;"
                                           "mul.wide.u32 %d0, %r0, 4; atom.global.add.u32 %r0, [%d0], %r1;"
                                           "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                                           "mbarrier.arrive.expect_tx.b64 _, [%d0], 64;")
                                        .body) {
    for (const Mutation& mutation : mutations(statement)) kinds.insert(mutation.kind);
  }
  EXPECT_EQ(kinds, (std::set<std::string_view>{
                       "off-by-one bound", "flipped comparison", "dropped barrier", "dropped fence",
                       "dropped store", "swapped operands", "changed operator", "index cut to 32 bits",
                       "changed constant", "lost atomic", "reduced precision", "dropped wait",
                       "dropped commit", "dropped arrival", "shifted wait", "shifted arrival"}));
  EXPECT_EQ(kinds, std::set(mutant_kinds::all.begin(), mutant_kinds::all.end()));
}

TEST(Mutation, BranchesKeepTheirTargetsPastALongerReplacement) {
  Function function = kernel("@%p0 bra END; mul.f32 %f0, %f1, %f2; END: membar.gl;");
  plant(function, 1, mutations(function.body[1]).back());
  EXPECT_EQ(function.body[2].opcode.text(), "and.b32");
  EXPECT_EQ(function.body.at(function.body[0].operands[0].index).opcode.text(), "membar.gl");
}

TEST(Mutation, AShiftedWaitLeavesTheParityAsItWasForTheNextTurn) {
  Function function = kernel("TOP: mbarrier.try_wait.parity.b64 %p0, [%d0], %r0; @!%p0 bra TOP;");
  plant(function, 0, mutations(function.body[0]).back());
  EXPECT_TRUE(function.body[0].is(op::xor_) && function.body[1].is(op::mbarrier) &&
              function.body[2].is(op::xor_));
  EXPECT_EQ(function.body[3].target(), 0U);
}

TEST(Equivalence, AResultThatNoPathUsesIsProvedDead) {
  EXPECT_TRUE(has_proof("mov.u32 %r0, 1; mov.u32 %r0, 2; st.global.u32 [%d0], %r0;"));
  EXPECT_TRUE(has_proof("mov.u32 %r0, 1; add.s32 %r1, %r0, 2;"));
  EXPECT_TRUE(has_proof("mov.u32 %r0, 1; bra END; st.global.u32 [%d0], %r0; END: ret;"));
}

TEST(Equivalence, AResultThatSomePathUsesHasNoProof) {
  EXPECT_FALSE(has_proof("mov.u32 %r0, 1; @%p0 mov.u32 %r0, 2; st.global.u32 [%d0], %r0;"));
  EXPECT_FALSE(has_proof("mov.u32 %r0, 1; @%p0 bra END; mov.u32 %r0, 2; END: st.global.u32 [%d0], %r0;"));
  EXPECT_FALSE(has_proof("mov.u64 %d0, 8; ld.global.u64 %d0, [%d0];"));
  EXPECT_FALSE(has_proof("setp.lt.s32 %p0, %r0, 1; @%p0 ret; membar.gl;"));
  EXPECT_FALSE(has_proof("TOP: st.global.u32 [%d0], %r0; add.s32 %r0, %r0, 1; @%p0 bra TOP;", 1));
}

TEST(Equivalence, TheChoiceOfAShortDivisionMayOnlyBecomeRarer) {
  const auto proved = [](const std::string& test, const std::string& wide, std::uint32_t at) {
    const Function function =
        kernel("and.b64 %d1, %d0, -4294967296;" + test + "%p0, %d1, 0; @%p0 bra SHORT;" + wide +
               "bra END; SHORT: cvt.u32.u64 %r0, %d0; div.u32 %r0, %r0, 7; cvt.u64.u32 %d0, %r0;"
               "END: ld.global.u32 %r0, [%d0];");
    std::set<std::string_view> kinds;
    for (const Mutation& mutation : mutations(function.body.at(at))) {
      if (!Equivalence(function).proof(at, mutation).empty()) kinds.insert(mutation.kind);
    }
    return kinds;
  };
  for (const std::uint32_t at : {0, 1}) {
    EXPECT_EQ(proved("setp.eq.s64 ", "div.s64 %d0, %d0, 7;", at), std::set{mutant_kinds::changed_constant});
    EXPECT_TRUE(proved("setp.ne.s64 ", "div.s64 %d0, %d0, 7;", at).empty());
    EXPECT_TRUE(proved("setp.eq.s64 ", "rem.s64 %d0, %d0, 7;", at).empty());
  }
}

TEST(Equivalence, ACutIsHarmlessOnlyWhereTheLimitsOfALaunchBoundIt) {
  const auto cut_of = [](const std::string& start) {
    return has_proof(start + "mul.wide.u32 %d0, %r0, 16; st.global.u64 [%d1], %d0;", 2);
  };
  EXPECT_TRUE(cut_of("mov.u32 %r1, %ctaid.y; add.s32 %r0, %r1, 3;"));
  EXPECT_FALSE(cut_of("mov.u32 %r1, %ctaid.x; add.s32 %r0, %r1, 0;"));
  EXPECT_FALSE(cut_of("mov.u32 %r1, %tid.x; add.s32 %r0, %r1, -1;"));
  EXPECT_FALSE(cut_of("mov.u32 %r0, %tid.x; @%p0 ld.global.u32 %r0, [%d1];"));
}

}  // namespace
}  // namespace warpcheck::ptx

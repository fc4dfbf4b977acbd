// Small kernels that are right with what stands between < and >, and have a fault without it.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "executor/testing/rig.h"

namespace warpcheck::executor {
namespace {

// Four warps, whose threads each have the address of a word of `tile` and of `data`. Each word is 1.
std::vector<Finding> findings_of(const std::string& body, std::uint64_t schedule) {
  testing::Rig rig(R"(.version 8.4
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 data) {
.reg .b32 %t, %at, %v, %d<4>;
.reg .b64 %data, %own, %tile;
.reg .pred %first, %other, %last, %p;
.shared .align 128 .b8 tile[2048];
.shared .b64 full;
ld.param.u64 %data, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %data;
mov.u32 %at, tile; mad.lo.u32 %at, %t, 4, %at;
setp.eq.u32 %first, %t, 0; setp.eq.u32 %other, %t, 32; setp.eq.u32 %last, %t, 127;
st.shared.b32 [%at], 2; st.shared.b32 [%at + 512], 2;
@%first mbarrier.init.shared.b64 [full], 1;
fence.proxy.async.shared::cta; bar.sync 0;
)" + body + "\nret;\n}",
                   {.extent = Extent::full, .schedule = schedule});
  rig.launch("k", 1, 128, {rig.buffer("data", std::vector<std::uint32_t>(256, 1))});
  EXPECT_TRUE(rig.limitations.empty());
  return rig.findings;
}

void expect_cure(const std::string& body, std::string_view words, Kind kind = Kind::race) {
  const std::size_t start = body.find('<');
  const std::size_t end = body.find('>');
  const std::string right = std::string(body).erase(end, 1).erase(start, 1);
  const std::string wrong = std::string(body).erase(start, end - start + 1);
  for (std::uint64_t schedule = 0; schedule < 4; ++schedule) {
    for (const Finding& finding : findings_of(right, schedule)) ADD_FAILURE() << right << finding.message;
    EXPECT_TRUE(std::ranges::any_of(findings_of(wrong, schedule),
                                    [&](const Finding& finding) {
                                      return finding.kind == kind && finding.severity == Severity::fault &&
                                             finding.message.find(words) != std::string::npos;
                                    }))
        << wrong << " in order " << schedule;
  }
}

void expect_warning(const std::string& body) {
  const std::vector<Finding> findings = findings_of(body, 0);
  ASSERT_EQ(findings.size(), 1) << body;
  EXPECT_EQ(findings[0].severity, Severity::warning) << body;
}

std::string wait(int parity) {
  return fmt::format("{{ again: mbarrier.try_wait.parity.shared.b64 %p, [full], {}; @!%p bra again; }}",
                     parity);
}

// Holds one thread up for longer than a warp's turn, so that the others go first.
std::string dawdle(const char* thread) {
  return fmt::format(
      "mov.u32 %v, 0; turn: add.u32 %v, %v, 1; setp.lt.and.u32 %p, %v, 30000, {}; @%p bra turn;", thread);
}

// Copies 512 bytes to that place in the tile.
std::string fill(int offset, const char* barrier) {
  return fmt::format(
      "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile + {}], [%data + 512], "
      "512, [{}];",
      offset, barrier);
}

const std::string arrive = "@%first mbarrier.arrive.shared.b64 _, [full];";
const std::string load =
    "@%first mbarrier.arrive.expect_tx.shared.b64 _, [full], 512;"
    "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile + 1024], [%data], 512, "
    "[full];";
const std::string store = "@%first cp.async.bulk.global.shared::cta.bulk_group [%data], [tile], 512;";
const std::string add =
    "@%first cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%data], [tile], 512;";
const std::string drain = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";

TEST(Cures, TheTargetOfACpAsyncIsWrittenOnlyAfterItsWait) {
  const std::string copy = "cp.async.ca.shared.global [%at], [%own], 4; cp.async.commit_group;";
  for (const std::string later : {"bar.sync 0; xor.b32 %at, %at, 128; st.shared.b32 [%at], 3;",
                                  "st.shared.b8 [%at + 2], 3; bar.sync 0; cp.async.wait_all;",
                                  "cp.async.ca.shared.global [%at], [%own], 4, 0; cp.async.wait_all;"})
    expect_cure(fmt::format("{}<cp.async.wait_group 0;>{}", copy, later), "cp.async.wait_group must cover");
  EXPECT_TRUE(findings_of(copy + "st.shared.b32 [%at], 1; st.shared.b32 [%at + 512], 3;", 0).empty());
}

TEST(Cures, TheTargetOfABulkStoreIsUsedOnlyAfterItsWait) {
  for (const std::string& later : {std::string("@%first ld.global.b32 %v, [%data + 508];"),
                                   std::string("bar.sync 0; @%other ld.global.b32 %v, [%own]; bar.sync 0;"),
                                   std::string("@%first st.global.b32 [%data], 3;"), load + wait(0), add})
    expect_cure(fmt::format("{0}<{1}>{2}{1}", store, drain, later), "races with a bulk store");
}

TEST(Cures, AnyThreadThatHasWaitedForABulkLoadMayOverwriteItsSource) {
  expect_cure(load + "<" + wait(0) + ">st.global.b32 [%own], 3;" + wait(0), "races with a");
}

TEST(Cures, ASecondReductionLeavesTheRestOfTheFirstPending) {
  const std::string inner =
      "@%first cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%data + 64], [tile], 16;";
  for (const int offset : {0, 64, 508}) {
    expect_cure(
        fmt::format("{0}{1}<{2}>@%first ld.global.b32 %v, [%data + {3}];{2}", add, inner, drain, offset),
        "races with a bulk store");
  }
}

TEST(Cures, ReductionsAndNeighbouringBytesNeedNoWaitForABulkStore) {
  EXPECT_TRUE(findings_of(add + add + "red.global.add.u32 [%own], 1;" + drain, 0).empty());
  EXPECT_TRUE(findings_of(store + "st.global.b32 [%own + 512], 3;" + drain, 0).empty());
  expect_warning(store + store + drain);
  EXPECT_TRUE(findings_of("setp.lt.u32 %first, %t, 32;" + store + drain, 0).empty());
}

TEST(Cures, ABulkCopyMeetsPlainStoresToGlobalMemoryOnlyAfterAProxyFence) {
  const std::string write = "fence.proxy.async; st.global.b32 [%own], 3; fence.proxy.async.shared::cta;";
  for (const std::string& copy : {load + wait(0), add + drain, store + drain}) {
    expect_cure(fmt::format("{}<fence.proxy.async.global;> bar.sync 0;{}", write, copy),
                "fence.proxy.async.global");
    expect_cure(fmt::format("{}bar.sync 0; <@%first fence.proxy.async;>{}", write, copy),
                "fence.proxy.async.global");
    for (const char* release : {"fence.acq_rel.gpu;", "red.release.gpu.global.add.u32 [%data + 512], 1;"})
      expect_warning(fmt::format("{}{}bar.sync 0;{}", write, release, copy));
  }
}

TEST(Cures, StrongWritesNeedTheProxyFenceToo) {
  for (const std::string write : {"st.volatile.global.b32 [%own], 3;", "red.global.add.u32 [%own], 1;"})
    expect_cure(fmt::format("{}<fence.proxy.async.global;> bar.sync 0;{}{}", write, load, wait(0)),
                "fence.proxy.async.global");
}

TEST(Cures, AProxyFenceForGlobalMemoryCountsOnlyOnTheWayFromTheStoreToTheCopy) {
  const std::string write = "@%last st.global.b32 [%own], 3;";
  const std::string copy = load + wait(0);
  expect_cure(write + "@%other fence.proxy.async; <@%last fence.proxy.async;> bar.sync 0;" + copy,
              "fence.proxy.async.global");
  expect_cure(write + "bar.sync 0; @%other fence.proxy.async; <bar.sync 0;>" + dawdle("%first") + copy,
              "fence.proxy.async.global");
}

TEST(Cures, ALaneStartsACopyOfItsNeighboursStoresOnlyAfterTheyHaveMet) {
  const std::string write = "setp.lt.u32 %p, %t, 32; @%p st.shared.b32 [%at], 3; fence.proxy.async;";
  for (const char* meeting : {"bar.warp.sync -1;", "elect.sync %v|%p, -1;", "vote.sync.all.pred %p, %p, -1;"})
    expect_cure(fmt::format("{}<{}>{}{}", write, meeting, store, drain), "put __syncwarp()");
}

TEST(Cures, SyncwarpIsNotAdvisedWhereOtherWarpsRaceToo) {
  const std::string body = "st.shared.b32 [%at], 3; fence.proxy.async;" + store + drain;
  for (std::uint64_t schedule = 0; schedule < 4; ++schedule) {
    const std::vector<Finding> findings = findings_of(body, schedule);
    ASSERT_EQ(findings.size(), 1);
    EXPECT_EQ(findings[0].message.find("__syncwarp"), std::string::npos) << findings[0].message;
  }
}

TEST(Cures, APeekMayMissItsPhaseAndAWaitMayNot) {
  const std::string work = "@%p st.global.b32 [%own], 3;";
  const std::string peek = "mbarrier.test_wait.parity.shared.b64 %p, [full], 0;";
  const std::string end = dawdle("%first") + arrive;
  EXPECT_TRUE(findings_of(arrive + "bar.sync 0;" + peek + work + end, 0).empty());
  expect_cure(arrive + "bar.sync 0;" + wait(0) + work + "<bar.sync 0;>" + end, "may miss its phase");
}

TEST(Cures, AnMbarrierIsResetOnlyAfterABarrier) {
  for (const char* reset : {"mbarrier.inval.shared.b64 [full];", "mbarrier.init.shared.b64 [full], 1;"})
    expect_cure(arrive + wait(0) + "<bar.sync 0;>" + dawdle("%first") + "@%first " + reset,
                "resets an mbarrier");
}

TEST(Cures, AWaitSkipsAPhaseOnlyWhereThatIsKnownToBeOver) {
  // The first warp completes two phases, and the others wait for the second.
  const std::string produce = "setp.ge.u32 %p, %t, 32; @%p bra consume;" + load + wait(0) +
                              "bar.arrive 1, 128;" + load + wait(1) + "ret; consume:";
  expect_cure(produce + "<bar.sync 1, 128;>" + wait(1), "two phases early");
  EXPECT_TRUE(findings_of(arrive + "bar.sync 0;" + arrive + wait(1), 0).empty());
}

TEST(Cures, KnowingAPhasesArrivalsSaysNothingOfItsCopy) {
  const std::string produce = "setp.ge.u32 %p, %t, 32; @%p bra consume;" + wait(0) + "bar.sync 1, 128;" +
                              load + wait(1) + "ret; consume:";
  const std::string skip =
      "setp.ge.u32 %p, %t, 32; @%p bra consume;" + wait(0) + load + wait(1) + "ret; consume:";
  EXPECT_TRUE(findings_of(load + "bar.sync 0;" + produce + "bar.sync 1, 128;" + wait(1), 0).empty());
  const std::string skips =
      load + "bar.sync 0;" + skip + "setp.ge.u32 %last, %t, 0;" + dawdle("%last") + wait(1);
  const std::vector<Finding> findings = findings_of(skips, 0);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].variant, "mbarrier parity");

  const std::string unrelated_race =
      store + "@%first st.shared.b32 [%at], 3;" + drain + "fence.proxy.async; bar.sync 0;";
  const std::vector<Finding> both = findings_of(unrelated_race + skips, 0);
  ASSERT_EQ(both.size(), 2);
  EXPECT_EQ(both[1].variant, "mbarrier parity");
}

TEST(Cures, WarpsMayGiveThemselvesTheFirstTurn) {
  const std::string turns =
      "setp.ge.u32 %p, %t, 64; @%p bra second; bar.arrive 1, 128;"
      "bar.sync 1, 128; st.shared.b32 [%at], 3; bar.arrive 2, 128; bar.sync 1, 128; ret;"
      "second: bar.sync 2, 128; ld.shared.b32 %v, [%at + -256]; bar.arrive 1, 128;";
  for (std::uint64_t schedule = 0; schedule < 4; ++schedule)
    EXPECT_TRUE(findings_of(turns, schedule).empty());
}

TEST(Cures, AWarpThatHasArrivedMayWaitForTheOthersArrivals) {
  const std::string gather =
      "st.shared.b32 [%at], 3; bar.arrive 1, 160; setp.lt.u32 %p, %t, 96; @%p ret;"
      "bar.sync 1, 160; ld.shared.b32 %v, [%at + -384];";
  for (std::uint64_t schedule = 0; schedule < 4; ++schedule)
    EXPECT_TRUE(findings_of(gather, schedule).empty());
}

TEST(Cures, AWarpMayStandInForOneThatFirstWaitsForIt) {
  expect_cure(
      "setp.ge.u32 %p, %t, 96; @%p bra producer; setp.lt.u32 %p, %t, 32; @%p bar.arrive 1, 128;"
      "bar.sync 1, 128; bar.arrive 2, 128; bar.sync 1, 128; ret;"
      "producer:" +
          dawdle("%last") + "<bar.sync 2, 128;> bar.arrive 1, 128;",
      "has not opened", Kind::barrier);
}

TEST(Cures, AWarpWaitsWhereItHasArrivedOnlyIfThatLeavesNoOtherOut) {
  const std::vector<Finding> findings = findings_of(
      "setp.ge.u32 %p, %t, 96; @%p ret; setp.lt.u32 %p, %t, 32; @%p bar.arrive 1, 96; bar.sync 1, 96;", 0);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].variant, "second arrival");
}

TEST(Cures, AWarpArrivesAgainOnlyAtABarrierThatHasOpened) {
  expect_cure(
      "setp.ge.u32 %p, %t, 64; @%p bra consume; bar.arrive 1, 128; <bar.sync 2, 128;> bar.arrive 1, 128; ret;"
      "consume:" +
          dawdle("%last") + "bar.sync 1, 128; bar.arrive 2, 128; bar.sync 1, 128;",
      "has not opened", Kind::barrier);
}

TEST(Cures, TheEndOfAWgmmaOrdersItsWarpsEarlierReadsAndNotTheirWrites) {
  const std::string product =
      "mov.u64 %tile, tile; shr.u64 %tile, %tile, 4; wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%d0, %d1, %d2, %d3}, %tile, %tile, 0, 1, 1, 0, 0;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";
  const std::string read = "@%last ld.shared.b32 %v, [tile + 1024];";
  const std::string write = "@%first st.shared.b32 [tile + 1024], 3;";
  for (const std::string& later : {write, load + wait(0)}) {
    EXPECT_TRUE(findings_of(fmt::format("{}{}{}", read, product, later), 0).empty());
    expect_cure(fmt::format("{}{}<bar.sync 0;>{}", product, read, later), "races with a");
  }
  expect_cure(write + product + "<bar.sync 0;>" + read, "races with a");
}

TEST(Cures, CopiesMayOverwriteEachOtherWhereNothingReads) {
  const std::string twice =
      "@%first mbarrier.expect_tx.shared.b64 [full], 512;" + fill(1024, "full") + load + wait(0);
  EXPECT_TRUE(findings_of(twice, 0).empty());
  const std::vector<Finding> findings = findings_of(twice + "ld.shared.b32 %v, [%at + 1024];", 0);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_NE(findings[0].message.find("races with a bulk copy's write"), std::string::npos);
  EXPECT_EQ(findings[0].message.find("__syncwarp"), std::string::npos);
  EXPECT_TRUE(
      findings_of(twice + "st.shared.b32 [%at + 1024], 3; ld.shared.b32 %v, [%at + 1024];", 0).empty());
  EXPECT_TRUE(findings_of("@%first mbarrier.expect_tx.shared.b64 [full], 512;" + fill(512, "full") + twice +
                              "ld.shared.b32 %v, [%at + 512];",
                          0)
                  .empty());
}

TEST(Cures, ACopyStaysPendingWhileOthersOverwriteItsTarget) {
  const std::string wait_for_slow =
      "{ again: mbarrier.try_wait.parity.shared.b64 %p, [slow], 0; @!%p bra again; }";
  expect_cure(
      ".shared .b64 slow; @%first mbarrier.init.shared.b64 [slow], 1; bar.sync 0;"
      "@%first mbarrier.arrive.expect_tx.shared.b64 _, [slow], 512;" +
          fill(1024, "slow") + "<" + wait_for_slow + ">" + load + wait(0) + "bar.sync 0;" + load + wait(1) +
          "ld.shared.b32 %v, [%at + 1024]; bar.sync 0;" + wait_for_slow,
      "races with a bulk copy's write");
}

TEST(Cures, TheEndOfACopyOrdersNoPlainReadOfAnotherLane) {
  expect_cure("setp.eq.u32 %p, %t, 5; @%p ld.shared.b32 %v, [tile]; <bar.sync 0;>" + load + wait(0) +
                  "@%last st.shared.b32 [tile], 3; ret;"
                  "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%d0, %d1, %d2, %d3}, %tile, %tile, "
                  "0, 1, 1, 0, 0;",
              "races with a");
}

TEST(Cures, AccumulatorsThatAreClearedNeedAnotherWgmmaFence) {
  const std::string clear = "mov.b32 %d0, 0; mov.b32 %d1, %d0; mov.b32 %d2, %d0; mov.b32 %d3, %d0;";
  const std::string product =
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%d0, %d1, %d2, %d3}, %tile, %tile, 1, 1, 1, 0, 0;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";
  expect_cure("mov.u64 %tile, tile; shr.u64 %tile, %tile, 4;" + clear + "wgmma.fence.sync.aligned;" +
                  product + product + clear + "<wgmma.fence.sync.aligned;>" + product,
              "a wgmma.fence must come between");
}

}  // namespace
}  // namespace warpcheck::executor

// Takes one thing out of a right pipeline, and holds the finding to naming it and both places.
#include <gtest/gtest.h>

#include <algorithm>

#include "executor/testing/rig.h"

namespace warpcheck::executor {
namespace {

// One stage, filled twice by thread 128, and multiplied by the first 128 threads. They then store it.
constexpr std::string_view pipeline = R"(.version 8.4
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 in, .param .u64 out) {
.reg .b32 %t, %at, %step, %d<4>;
.reg .b64 %in, %out, %tile;
.reg .pred %first, %p, %free, %ready;
.shared .align 128 .b8 tile[2048], result[512];
.shared .b64 full, empty;
ld.param.u64 %in, [in]; ld.param.u64 %out, [out];
mov.u32 %t, %tid.x; mov.u32 %step, 0;
setp.eq.u32 %first, %t, 0;
@%first mbarrier.init.shared.b64 [full], 1; @%first mbarrier.init.shared.b64 [empty], 1;
bar.sync 0;
setp.lt.u32 %p, %t, 128; @%p bra consume;
setp.ne.u32 %p, %t, 128; @%p exit;
produce: mbarrier.arrive.expect_tx.shared.b64 _, [full], 2048;
cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%in], 2048, [full];
drained: mbarrier.try_wait.parity.shared.b64 %free, [empty], %step; @!%free bra drained;
add.u32 %step, %step, 1; setp.lt.u32 %p, %step, 2; @%p bra produce;
exit;
consume: mov.u64 %tile, tile; shr.u64 %tile, %tile, 4; or.b64 %tile, %tile, 0x1000080000;
filled: mbarrier.try_wait.parity.shared.b64 %ready, [full], %step; @!%ready bra filled;
setp.ne.u32 %p, %step, 0;
wgmma.fence.sync.aligned;
wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%d0, %d1, %d2, %d3}, %tile, %tile, %p, 1, 1, 0, 0;
wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
@%first mbarrier.arrive.shared.b64 _, [empty];
add.u32 %step, %step, 1; setp.lt.u32 %p, %step, 2; @%p bra filled;
mov.u32 %at, result; mad.lo.u32 %at, %t, 4, %at; st.shared.b32 [%at], %d0;
fence.proxy.async; bar.sync 1, 128;
@%first cp.async.bulk.global.shared::cta.bulk_group [%out], [result], 512;
cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0; bar.sync 2, 128;
st.shared.b32 [%at], 0;
ret;
})";

struct Slip {
  std::string_view from;
  std::string_view to;
  Kind kind;
  std::string_view words;
};

std::vector<Finding> findings_of(const std::string& text, std::uint64_t schedule) {
  testing::Rig rig(text, {.extent = Extent::full, .schedule = schedule});
  const auto out = rig.unwritten_buffer("out", 512);
  rig.launch("k", 1, 160, {rig.buffer("in", std::vector<std::uint16_t>(1024, 0x3F80)), out});
  EXPECT_TRUE(rig.limitations.empty());
  if (rig.findings.empty()) {
    EXPECT_EQ(rig.read<float>(out), std::vector<float>(128, 32));
  }
  return rig.findings;
}

TEST(AsyncOrder, ARightPipelineHasNoFindingInAnyOrderOfItsWarps) {
  for (std::uint64_t schedule = 0; schedule < 8; ++schedule)
    EXPECT_TRUE(findings_of(std::string(pipeline), schedule).empty()) << schedule;
}

TEST(AsyncOrder, AStoreThatCpAsyncHasOverwrittenNeedsNoProxyFence) {
  constexpr std::string_view fence = "fence.proxy.async;";
  std::string text(pipeline);
  text.replace(text.find(fence), fence.size(),
               "@%first st.global.b32 [%out], %d0; fence.proxy.async.global; bar.sync 1, 128;"
               "cp.async.ca.shared.global [%at], [%out], 4; cp.async.wait_all;");
  EXPECT_TRUE(findings_of(text, 0).empty());
}

TEST(AsyncOrder, EachSlipIsFoundInAnyOrderAndItsCureIsNamed) {
  const std::array slips{
      Slip{"@!%ready bra filled;", "", Kind::race, "wait for"},
      Slip{"@!%free bra drained;", "", Kind::race, "bulk copy's write at"},
      Slip{"wgmma.wait_group.sync.aligned 0", "wgmma.wait_group.sync.aligned 1", Kind::race,
           "wgmma.wait_group"},
      Slip{"wgmma.commit_group.sync.aligned;", "", Kind::race, "wgmma.commit_group"},
      Slip{"fence.proxy.async;", "", Kind::race, "fence.proxy.async"},
      Slip{"fence.proxy.async;", "fence.proxy.async.global;", Kind::race, "fence.proxy.async"},
      Slip{"bar.sync 1, 128;", "", Kind::race, "a barrier must lie"},
      Slip{"cp.async.bulk.commit_group;", "", Kind::race, "cp.async.bulk.commit_group"},
      Slip{"bar.sync 2, 128;", "", Kind::race, "and then a barrier"},
      Slip{"[full], 2048", "[full], 4096", Kind::hang,
           "expects 1 arrival and 4096 bytes, and has had 1 arrival and 2048 bytes"},
      Slip{"[empty], 1", "[empty], 128", Kind::hang,
           "the mbarrier empty, which expects 128 arrivals and has had 1"}};
  for (const Slip& slip : slips) {
    std::string text(pipeline);
    text.replace(text.find(slip.from), slip.from.size(), slip.to);
    for (std::uint64_t schedule = 0; schedule < 4; ++schedule) {
      const std::vector<Finding> findings = findings_of(text, schedule);
      EXPECT_TRUE(std::ranges::any_of(findings,
                                      [&](const Finding& finding) {
                                        return finding.kind == slip.kind &&
                                               finding.severity == Severity::fault && finding.related &&
                                               finding.message.find(slip.words) != std::string::npos;
                                      }))
          << slip.from << " in order " << schedule << ": "
          << (findings.empty() ? "none" : findings[0].message);
    }
  }
}

}  // namespace
}  // namespace warpcheck::executor

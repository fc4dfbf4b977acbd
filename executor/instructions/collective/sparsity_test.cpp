#include <gtest/gtest.h>

#include "executor/testing/rig.h"

namespace warpcheck::executor {
namespace {

// Whether each thread's first sum is sound, where only thread 5's metadata was never written.
std::vector<bool> sound_sums(const std::string& product) {
  testing::Rig rig(R"(.version 8.5
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 sums, .param .u64 unwritten) {
.reg .b32 %t, %at, %e, %a, %d<4>; .reg .b64 %own, %tile; .reg .pred %p;
.shared .align 128 .b8 tile[512];
mov.u32 %t, %tid.x; mov.u32 %at, tile; mad.lo.u32 %at, %t, 4, %at; st.shared.b32 [%at], 0;
fence.proxy.async; bar.sync 0;
mov.u64 %tile, tile; shr.u64 %tile, %tile, 4; mov.b32 %a, 0; mov.b32 %e, 0x44444444;
ld.param.u64 %own, [unwritten]; setp.eq.u32 %p, %t, 5; @%p ld.global.b32 %e, [%own];
)" + product + R"(;
ld.param.u64 %own, [sums]; mad.wide.u32 %own, %t, 4, %own; st.global.b32 [%own], %d0;
ret;
})");
  const std::uint64_t sums = rig.unwritten_buffer("sums", 4 * 128);
  rig.launch("k", 1, 128, {sums, rig.unwritten_buffer("unwritten", 4)});
  EXPECT_TRUE(rig.limitations.empty());
  std::vector<bool> sound(128);
  for (std::size_t thread = 0; thread < sound.size(); ++thread)
    sound[thread] = rig.state(sums, 4 * thread) == ByteState::defined;
  return sound;
}

TEST(Sparsity, UnwrittenMetadataSpoilsItsOwnRowsIfItIsSelected) {
  const auto of_warp = [](const std::string& selector) {
    return "mma.sp.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 {%d0, %d1, %d2, %d3}, {%a, %a, %a, %a},"
           "{%a, %a, %a, %a}, {%a, %a, %a, %a}, %e, " +
           selector;
  };
  const auto of_warpgroup = [](const std::string& selector) {
    return "wgmma.fence.sync.aligned; wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.f16.f16 {%d0, %d1, %d2, "
           "%d3},"
           "{%a, %a, %a, %a}, %tile, %e, " +
           selector + ", 0, 1, 1, 0; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0";
  };
  const std::vector<bool> all(128, true);
  std::vector<bool> but_second_row = all;
  std::fill_n(but_second_row.begin() + 4, 4, false);
  EXPECT_EQ(sound_sums(of_warp("0")), but_second_row);
  EXPECT_EQ(sound_sums(of_warp("1")), all);
  EXPECT_EQ(sound_sums(of_warpgroup("0")), but_second_row);
  EXPECT_EQ(sound_sums(of_warpgroup("1")), all);
}

}  // namespace
}  // namespace warpcheck::executor

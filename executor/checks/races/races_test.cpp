// Holds the race check to a plain model, on random kernels whose threads are ordered by barriers alone.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "executor/testing/rig.h"

namespace warpcheck::executor {
namespace {

constexpr int threads = 80;
constexpr int buffer_size = 8192;

// Threads from `first` up to `end` touch `size` bytes at (thread * stride + start) * size, wrapped.
struct Step {
  bool writes;
  int size;
  int stride;
  int start;
  int first;
  int end;
  bool barrier_after;
};

Step random_step(std::mt19937& random) {
  const auto pick = [&](std::initializer_list<int> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const int first = pick({0, 0, 0, 5, 32, 70});
  return {.writes = random() % 2 == 0,
          .size = pick({1, 2, 4, 4, 4, 8, 16}),
          .stride = pick({1, 1, 1, 1, 1, 1, 2, 3, 0, 33}),
          .start = pick({0, 0, 0, 1, 80, 200, 333}),
          .first = first,
          .end = pick({threads, threads, first + 1, first + 9}),
          .barrier_after = random() % 3 == 0};
}

bool has_race(const std::vector<Step>& steps) {
  struct Users {
    std::set<int> all;
    bool written = false;
  };
  std::map<int, Users> by_byte;
  for (const Step& step : steps) {
    for (int thread = step.first; thread < step.end; ++thread) {
      for (int byte = 0; byte < step.size; ++byte) {
        Users& users = by_byte[(thread * step.stride + step.start) * step.size % buffer_size + byte];
        users.all.insert(thread);
        users.written |= step.writes;
        if (users.written && users.all.size() > 1) return true;
      }
    }
    if (step.barrier_after) by_byte.clear();
  }
  return false;
}

std::string kernel_of(const std::vector<Step>& steps, const std::string& space) {
  std::string text =
      fmt::format(R"(.version 8.4
.target sm_90
.address_size 64
.entry k(.param .u64 buffer) {{
.reg .b32 %t, %v<4>; .reg .b64 %base, %at; .reg .pred %p;
.shared .align 16 .b8 cells[{}];
{};
mov.u32 %t, %tid.x;
)",
                  buffer_size, space == "shared" ? "mov.u64 %base, cells" : "ld.param.u64 %base, [buffer]");
  for (const Step& step : steps) {
    const std::string type =
        step.size <= 4 ? fmt::format("b{}", 8 * step.size) : fmt::format("v{}.b32", step.size / 4);
    const char* read = step.size <= 4 ? "%v0" : step.size == 8 ? "{%v0, %v1}" : "{%v0, %v1, %v2, %v3}";
    const char* written = step.size <= 4 ? "%t" : step.size == 8 ? "{%t, %t}" : "{%t, %t, %t, %t}";
    text += fmt::format(
        "setp.ge.u32 %p, %t, {}; setp.lt.and.u32 %p, %t, {}, %p; mad.lo.u32 %v0, %t, {}, {};\n"
        "and.b32 %v0, %v0, {}; mad.wide.u32 %at, %v0, 1, %base;\n",
        step.first, step.end, step.stride * step.size, step.start * step.size, buffer_size - 1);
    text += step.writes ? fmt::format("@%p st.{}.{} [%at], {};\n", space, type, written)
                        : fmt::format("@%p ld.{}.{} {}, [%at];\n", space, type, read);
    if (step.barrier_after) text += "bar.sync 0;\n";
  }
  return text + "ret;\n}\n";
}

void compare_with_model(const std::string& space) {
  std::mt19937 random(1);
  int racy = 0;
  constexpr int trials = 800;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<Step> steps(2 + random() % 4);
    for (Step& step : steps) step = random_step(random);
    const std::string ptx = kernel_of(steps, space);
    testing::Rig rig(ptx, {.extent = Extent::full, .schedule = static_cast<std::uint64_t>(trial % 3)});
    // The second launch finds the first one's stamps, and what it learnt of each instruction.
    const auto buffer = rig.buffer("buffer", std::vector<char>(buffer_size));
    for (int launch = 0; launch < 2; ++launch) rig.launch("k", 1, threads, {buffer});
    ASSERT_TRUE(rig.limitations.empty());
    ASSERT_EQ(!rig.findings.empty(), has_race(steps)) << ptx;
    for (const Finding& finding : rig.findings) ASSERT_EQ(finding.kind, Kind::race);
    racy += rig.findings.empty() ? 0 : 1;
  }
  EXPECT_GT(racy, trials / 5);
  EXPECT_LT(racy, trials * 4 / 5);
}

TEST(Races, InSharedMemoryAreExactlyThoseOfTheModel) { compare_with_model("shared"); }
TEST(Races, InGlobalMemoryAreExactlyThoseOfTheModel) { compare_with_model("global"); }

// Blocks 0 to 2 read a word, and all but block 1 then signal. Block 3 waits for two signals, and writes it.
TEST(Races, AnEarlierLaunchsManyReadersHideNoLaterOne) {
  testing::Rig rig(R"(.version 8.4
.target sm_90
.address_size 64
.entry crowd(.param .u64 buffer) {
.reg .b32 %t; .reg .b64 %at;
ld.param.u64 %at, [buffer]; mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 4, %at; ld.global.u32 %t, [%at];
ret;
}
.entry relay(.param .u64 buffer, .param .u64 flag) {
.reg .b32 %b, %v; .reg .b64 %at, %flag; .reg .pred %p;
ld.param.u64 %at, [buffer]; ld.param.u64 %flag, [flag];
mov.u32 %b, %ctaid.x; setp.eq.u32 %p, %b, 3; @%p bra wait;
ld.global.u32 %v, [%at+8000];
setp.eq.u32 %p, %b, 1; @%p ret;
red.release.gpu.global.add.u32 [%flag], 1;
ret;
wait: ld.acquire.gpu.global.u32 %v, [%flag]; setp.lt.u32 %p, %v, 2; @%p bra wait;
st.global.u32 [%at+8000], %v;
ret;
}
)");
  const auto buffer = rig.buffer("buffer", std::vector<char>(buffer_size));
  rig.launch("crowd", 400, 1024, {buffer});
  rig.launch("relay", 4, 1, {buffer, rig.buffer("flag", std::vector<int>(1))});
  ASSERT_EQ(rig.findings.size(), 1U);
  EXPECT_EQ(rig.findings[0].related.value().thread.value().block.x, 1U);
}

// Block 0 writes a word and sets a flag. Block 1 waits for the flag, draws tickets at very many addresses,
// and sets a second flag, on which block 2 reads the word.
std::vector<Finding> relay_past_many_atomics(const char* wait, const char* tickets, const char* fence) {
  testing::Rig rig(fmt::format(R"(.version 8.4
.target sm_90
.address_size 64
.entry relay(.param .u64 words, .param .u64 counters) {{
.reg .b32 %b, %t, %v, %n, %sum; .reg .b64 %words, %at; .reg .pred %p;
ld.param.u64 %words, [words]; ld.param.u64 %at, [counters];
mov.u32 %b, %ctaid.x; mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 4, %at; mov.u32 %n, 0; mov.u32 %sum, 0;
setp.eq.u32 %p, %b, 1; @%p bra middle;
setp.ne.u32 %p, %t, 0; @%p ret;
setp.eq.u32 %p, %b, 2; @%p bra last;
st.global.u32 [%words], 7; st.release.gpu.global.u32 [%words+128], 1;
ret;
middle: ld.{}.gpu.global.u32 %v, [%words+128]; setp.eq.u32 %p, %v, 0; @%p bra middle;
draw: atom.{}.gpu.global.add.u32 %v, [%at], 1; add.u32 %sum, %sum, %v;
add.u64 %at, %at, 128; add.u32 %n, %n, 1; setp.lt.u32 %p, %n, 1024; @%p bra draw;
{}
add.u32 %sum, %sum, 1; red.release.gpu.global.add.u32 [%words+256], %sum;
ret;
last: ld.acquire.gpu.global.u32 %v, [%words+256]; setp.eq.u32 %p, %v, 0; @%p bra last;
ld.global.u32 %v, [%words]; st.global.u32 [%words+384], %v;
ret;
}}
)",
                               wait, tickets, fence));
  rig.launch(
      "relay", 3, 32,
      {rig.buffer("words", std::vector<int>(128)), rig.buffer("counters", std::vector<int>(32 * 1024))});
  EXPECT_TRUE(rig.limitations.empty());
  return rig.findings;
}

// A link from each of the tickets to each earlier one would take over 100 GB.
TEST(Races, OrderPassesThroughAtomicsAtVeryManyAddresses) {
  EXPECT_TRUE(relay_past_many_atomics("acquire", "acq_rel", "").empty());
  EXPECT_TRUE(relay_past_many_atomics("relaxed", "release", "fence.acq_rel.gpu;").empty());
  EXPECT_EQ(relay_past_many_atomics("relaxed", "release", "fence.acq_rel.cta;").size(), 1U);
  EXPECT_EQ(relay_past_many_atomics("relaxed", "release", "").size(), 1U);
}

}  // namespace
}  // namespace warpcheck::executor

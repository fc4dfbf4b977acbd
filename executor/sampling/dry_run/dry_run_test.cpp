// What a dry run finds in blocks and turns that no sample reaches, and what it must leave alone.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "executor/testing/rig.h"

namespace warpcheck::executor {
namespace {

using testing::Rig;

constexpr std::uint64_t huge = (std::uint64_t{1} << 32) + 515;

// %i is the thread's number in the grid and %step the grid's size, both in 64 bits; %t and %b have 32.
std::string kernel(const std::string& body) {
  return fmt::format(R"(.version 8.4
.target sm_90
.address_size 64
.entry k(.param .u64 x, .param .u64 y, .param .u64 n) {{
.reg .b32 %t, %b, %g, %u, %v, %w; .reg .b64 %x, %y, %n, %i, %j, %k, %step, %at; .reg .pred %p, %q;
.shared .align 4 .b8 cells[128];
ld.param.u64 %x, [x]; ld.param.u64 %y, [y]; ld.param.u64 %n, [n];
mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %g, %nctaid.x;
cvt.u64.u32 %i, %t; mad.wide.u32 %i, %b, 32, %i; mul.wide.u32 %step, %g, 32;
{}
done: ret;
}}
)",
                     body);
}

const std::string read_at_j = "mad.lo.s64 %at, %j, 4, %x; ld.global.u32 %v, [%at];";
const std::string write_at_j = "mad.lo.s64 %at, %j, 4, %y; st.global.u32 [%at], 1;";

// One warp in each block, over `count` words. Real blocks get almost no budget.
struct Scenario {
  Scenario(const std::string& body, std::uint32_t blocks, std::uint64_t count)
      : rig(kernel(body), {.extent = Extent::sampled}),
        x(rig.input_of_zeros("x", 4 * count)),
        y(rig.unwritten_buffer("y", 4 * count)) {
    rig.charge("k", 100'000'000);
    rig.launch("k", blocks, 32, {x, y, count});
    EXPECT_TRUE(rig.limitations.empty());
  }

  [[nodiscard]] std::string found() const {
    std::string all;
    for (const Finding& finding : rig.findings)
      all += std::string(name(finding.kind)) + ": " + finding.message;
    return all;
  }

  Rig rig;
  std::uint64_t x;
  std::uint64_t y;
};

void expect_found(const Scenario& scenario, const std::string& wanted) {
  if (wanted.empty()) {
    EXPECT_EQ(scenario.found(), "");
  } else {
    EXPECT_NE(scenario.found().find(wanted), std::string::npos) << scenario.found();
  }
}

struct Row {
  std::string code;
  std::string finding;
};

TEST(DryRun, FindsAnIndexThatWrapsInsideItsArray) {
  const std::vector<Row> rows{
      {"mov.u64 %j, %i;", ""},
      {"mad.lo.u32 %u, %b, 32, %t; cvt.u64.u32 %j, %u;", "in place of 17179869184: the index wraps"},
      {"cvt.u32.u64 %u, %i; cvt.u64.u32 %j, %u;", "wraps"},
      {"and.b64 %j, %i, 4294967295;", "wraps"},
      {"shl.b32 %u, %b, 5; or.b32 %u, %u, %t; mul.wide.u32 %j, %u, 1;", "wraps"},
      // A remainder, as compilers narrow it. The wraps cancel.
      {"div.u64 %k, %i, 37; cvt.u32.u64 %u, %k; cvt.u32.u64 %w, %i; mad.lo.s32 %u, %u, -37, %w;"
       "cvt.u64.u32 %j, %u; mad.lo.s64 %j, %k, 37, %j;",
       ""},
      {"cvt.u32.u64 %w, %i; shr.u32 %u, %w, 5; shl.b32 %u, %u, 5; sub.s32 %u, %w, %u; cvt.u64.u32 %j, "
       "%u;",
       ""},
      // Minus one, where only the low bits matter: in a large constant and in a small one.
      {"add.s32 %u, %t, 1; add.s32 %u, %u, 1073741823; shl.b32 %u, %u, 2; cvt.u64.u32 %j, %u;", ""},
      {"mov.u32 %u, 1; add.s32 %u, %u, 65535; shl.b32 %u, %u, 16; cvt.u64.u32 %j, %u; add.s64 %j, %j, "
       "%i;",
       ""},
      // A launch that is given the array's second part, so that every index wraps.
      {"mov.u32 %u, 65536; mad.lo.u32 %u, %u, %u, %t; cvt.u64.u32 %j, %u;", ""},
      {"mul.lo.u32 %u, %b, 40503; and.b32 %u, %u, 1023; cvt.u64.u32 %j, %u;", ""}};
  for (const auto& [index, finding] : rows) {
    SCOPED_TRACE(index);
    expect_found(Scenario(fmt::format("setp.ge.s64 %p, %i, %n; @%p bra done; {} {}", index, read_at_j),
                          huge / 32 + 1, huge),
                 finding);
  }
}

TEST(DryRun, ReachesTheLastTurnOfALongLoop) {
  const std::string next = "add.s64 %i, %i, %step; setp.lt.s64 %p, %i, %n; @%p bra again;";
  const std::vector<Row> rows{
      {"again: mov.u64 %j, %i;" + read_at_j + next, ""},
      {"again: add.s64 %j, %i, 1;" + read_at_j + next, "just past the end of x"},
      {"again: cvt.u32.u64 %u, %i; cvt.u64.u32 %j, %u;" + read_at_j + next, "wraps"},
      {"again: mov.u64 %j, %i;" + read_at_j + "add.s64 %i, %i, %step; setp.le.s64 %p, %i, %n; @%p bra again;",
       "just past the end of x"},
      // Tested at the top, with a barrier and a branch on data.
      {"again: setp.gt.s64 %p, %i, %n; @%p bra done; mov.u64 %j, %i;" + read_at_j +
           "bar.warp.sync 0xffffffff; setp.eq.u32 %q, %v, 0; @%q bra on; st.shared.u32 [cells], 1;"
           "on: add.s64 %i, %i, %step; bra again;",
       "just past the end of x"},
      // A pointer that moves, and a count that falls to zero.
      {"mov.u64 %at, %x; mov.u64 %k, %n; again: ld.global.u32 %v, [%at]; add.s64 %at, %at, 4;"
       "add.s64 %k, %k, -1; setp.ne.s64 %p, %k, 0; @%p bra again;",
       ""},
      {"mov.u64 %at, %x; mov.u64 %k, %n; again: ld.global.u32 %v, [%at+4]; add.s64 %at, %at, 4;"
       "add.s64 %k, %k, -1; setp.ne.s64 %p, %k, 0; @%p bra again;",
       "just past the end of x"},
      // A second exit, which ends the loop or does not.
      {"again: setp.gt.s64 %q, %i, 3000000000; @%q ret; add.s64 %j, %i, 1000000000;" + read_at_j + next, ""},
      {"again: setp.gt.s64 %q, %i, 4000000000; @%q ret; add.s64 %j, %i, 1000000000;" + read_at_j + next,
       "past the end of x"},
      // An int against a size_t, which it can reach or cannot; an unsigned that falls past zero on
      // purpose.
      {"mov.u32 %u, %t; again: add.s32 %u, %u, 64; cvt.s64.s32 %j, %u; setp.lt.u64 %p, %j, %n; @%p bra "
       "again;",
       "this loop ends early"},
      {"mov.u32 %u, %t; again: add.s32 %u, %u, 64; cvt.s64.s32 %j, %u; setp.lt.u64 %p, %j, 2147483648; "
       "@%p bra again;",
       ""},
      {"mov.u32 %u, 2000000000; again: add.s32 %u, %u, -1; cvt.u64.u32 %j, %u; setp.lt.s64 %p, %j, "
       "2100000000; @%p bra again;",
       ""},
      // An inner loop, in the outer one's last turn.
      {"again: mov.u64 %k, 0; inner: add.s64 %j, %i, %k;" + read_at_j +
           "add.s64 %k, %k, 1; setp.lt.s64 %q, %k, 100; @%q bra inner;" + next,
       "past the end of x"},
      // The index does not grow evenly, so its first steps say nothing of the last.
      {"mov.u64 %j, 0; again:" + read_at_j + "add.s64 %j, %j, 99999; rem.u64 %j, %j, %n;" + next, ""},
      {"mov.u64 %j, 0; again:" + read_at_j + "setp.lt.s64 %q, %j, 9999999; @%q add.s64 %j, %j, 9999;" + next,
       ""},
      {"mov.u64 %j, 0; again:" + read_at_j +
           "setp.gt.s64 %q, %j, 9999999; @%q bra on; add.s64 %j, %j, 9999; on:" + next,
       ""}};
  for (const auto& [loop, finding] : rows) {
    SCOPED_TRACE(loop);
    expect_found(Scenario(loop, 2, huge), finding);
  }
}

TEST(DryRun, TrustsNoPathThatDataDecides) {
  const std::vector<std::string> variants{
      // The inputs are zeros, so none of these overruns happens.
      "ld.global.u32 %v, [%x]; setp.eq.u32 %q, %v, 0; @%q bra done; mov.u64 %j, %n;" + read_at_j,
      "ld.global.u32 %v, [%x]; setp.eq.u32 %q, %v, 0; @%q ret; mov.u64 %j, %n;" + read_at_j,
      "ld.global.u32 %v, [%x]; mov.u64 %j, %n; setp.ne.u32 %q, %v, 0; @%q bra on; mov.u64 %j, 0; on:" +
          read_at_j,
      "ld.global.u32 %v, [%x]; mov.u64 %j, %n; setp.eq.u32 %q, %v, 0; @%q mov.u64 %j, 0;" + read_at_j,
      "mov.u64 %j, 0; again:" + read_at_j +
          "setp.eq.u32 %q, %v, 0; @%q bra done; add.s64 %j, %j, 1; bra again;",
  };
  for (const std::string& code : variants) {
    SCOPED_TRACE(code);
    expect_found(Scenario(code, 1 << 20, huge), "");
  }
}

TEST(DryRun, ProvesThatANarrowValueNeverReachesItsBound) {
  const std::string counter = "mov.u32 %u, 0; again: add.s32 %u, %u, 3; cvt.u64.u32 %j, %u;";
  const std::string square =
      "mov.u32 %u, 0; again: add.s32 %u, %u, 1; mul.lo.s32 %w, %u, %u; cvt.s64.s32 %k, %w;";
  const std::string next = "setp.lt.s64 %p, %j, %n; @%p bra again;";
  expect_found(Scenario(counter + next, 2, huge), "hang: this loop cannot end");
  expect_found(Scenario(counter + next, 2, huge - 1000), "");
  expect_found(Scenario(square + "shr.s64 %j, %k, 1;" + next, 2, 1 << 30), "hang");
  expect_found(Scenario(square + "shr.s64 %j, %k, 1;" + next, 2, (1 << 30) - 1), "");
  expect_found(Scenario(counter + "setp.eq.u32 %q, %u, 300000000; @%q bra done;" + next, 2, huge), "");
  // The bound is a copy of a value that has grown since.
  expect_found(Scenario("mov.u64 %i, 99; mov.u64 %k, %i; mov.u64 %i, %n;" + counter +
                            "setp.lt.s64 %p, %j, %k; @%p bra again;",
                        1 << 20, huge),
               "");
  expect_found(Scenario(counter + "sub.s64 %n, %n, 1;" + next, 2, huge), "");
}

TEST(DryRun, SparesTheRealBlocksALoopThatTheyCannotFinish) {
  const std::string loop = "again: add.s64 %j, %i, 1;" + read_at_j +
                           "add.s64 %i, %i, %step; setp.lt.s64 %p, %i, %n; @%p bra again;";
  Rig endless(kernel(loop), {.extent = Extent::sampled});
  endless.launch("k", 4, 32, {endless.input_of_zeros("x", 4 * huge), 0, huge});
  EXPECT_LT(endless.cost, 1'000'000);
  ASSERT_EQ(endless.findings.size(), 1);
  EXPECT_EQ(endless.findings[0].kind, Kind::out_of_bounds);

  // These blocks cost far more than that, and still end.
  Rig long_one(kernel(loop), {.extent = Extent::sampled});
  long_one.launch("k", 4, 32, {long_one.input_of_zeros("x", 4 * huge), 0, 1 << 22});
  EXPECT_GT(long_one.cost, 1'000'000);
  EXPECT_EQ(long_one.blocks_finished, 4);
}

TEST(DryRun, OfAWholeGridShowsWhatIsNeverWritten) {
  constexpr std::uint32_t blocks = 3000;
  constexpr std::uint64_t hole = 32 * 1777 + 5;
  // Too slow for the real blocks, and skipped by the dry ones.
  const std::string work =
      "ld.global.u32 %v, [%x]; again: add.u32 %v, %v, 1; setp.lt.u32 %q, %v, 9000; @%q bra again;";
  const std::string most = work + fmt::format("setp.eq.s64 %p, %i, {}; @%p bra done; mov.u64 %j, %i;", hole);
  const Scenario missing(most + write_at_j, blocks, 32 * blocks);
  EXPECT_EQ(missing.rig.state(missing.y, 4 * hole), ByteState::unwritten);
  EXPECT_EQ(missing.rig.state(missing.y, 4 * hole - 1), ByteState::unknown);
  EXPECT_EQ(missing.rig.state(missing.y, 4 * hole + 4), ByteState::unknown);
  EXPECT_EQ(missing.rig.state(missing.y, 0), ByteState::defined);

  // Each of these may fill the hole.
  const std::vector<std::string> variants{
      "cvt.u64.u32 %j, %v;" + write_at_j,
      "setp.eq.u32 %q, %v, 0; @%q bra done;" + write_at_j,
      "setp.eq.u32 %q, %v, 0; @%q st.global.u32 [%y], 1;" + write_at_j,
      "setp.ne.s64 %p, %i, 0; @%p bra done; fill: add.s64 %j, %j, 1; mad.lo.s64 %at, %j, 4, %y;"
      "red.global.add.u32 [%at], 0; setp.lt.s64 %p, %j, 90000; @%p bra fill;",
  };
  for (const std::string& more : variants) {
    SCOPED_TRACE(more);
    const Scenario filled(fmt::format("{} {} {}", most, write_at_j, more), blocks, 32 * blocks);
    EXPECT_EQ(filled.rig.state(filled.y, 4 * hole), ByteState::unknown);
  }
}

TEST(DryRun, ThatIsToldToTraceAllWritesDoesNotLeapOverThem) {
  constexpr std::uint32_t blocks = 200;
  constexpr std::uint64_t count = 1 << 23;
  const std::string first_half =
      "shr.u64 %k, %n, 1; mov.u64 %j, %i; turn:" + write_at_j +
      "add.s64 %j, %j, %step; setp.lt.s64 %p, %j, %k; @%p bra turn;"
      "ld.global.u32 %v, [%x]; again: add.u32 %v, %v, 1; setp.lt.u32 %q, %v, 40000; @%q bra again;";
  for (const bool traced : {false, true}) {
    Rig rig(kernel(first_half), {.extent = Extent::sampled, .trace_all_writes = traced});
    const std::uint64_t y = rig.unwritten_buffer("y", 4 * count);
    rig.launch("k", blocks, 32, {rig.input_of_zeros("x", 4), y, count});
    EXPECT_EQ(rig.state(y, 4 * count - 1), traced ? ByteState::unwritten : ByteState::unknown);
    EXPECT_EQ(rig.state(y, 4 * 32 * 77), ByteState::unknown);
  }
}

TEST(DryRun, ALoopThatOutlastsItIsInconclusiveUnlessItKeepsComingToNewMemory) {
  // The square keeps it from skipping.
  const auto limitations_of = [](const std::string& inside) {
    Rig rig(kernel("mov.u64 %j, %i; turn:" + inside +
                   "add.s64 %j, %j, 32; mul.lo.s64 %k, %j, %j; setp.lt.u64 %p, %k, %n; @%p bra turn;"),
            {.extent = Extent::sampled});
    rig.launch("k", 1, 32, {rig.input_of_zeros("x", 4 * huge), 0, std::uint64_t{1} << 62});
    EXPECT_TRUE(rig.findings.empty());
    return rig.limitations.size();
  };
  EXPECT_EQ(limitations_of(""), 1);
  EXPECT_EQ(limitations_of(read_at_j), 0);
}

}  // namespace
}  // namespace warpcheck::executor

#include "ptx/parse/parser.h"

#include <gmock/gmock.h>

#include <random>

#include "executor/testing/rig.h"
#include "ptx/analysis/whole_numbers.h"
#include "ptx/ptxas/contraction.h"

namespace warpcheck::ptx {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string kernel_with(const std::string& body, const std::string& target = "sm_90") {
  return ".version 8.4\n.target " + target + R"(
.address_size 64
.file 1 "k.cu"
.file 2 "library.h"
.visible .entry k(.param .u64 out) {
.reg .b32 %r<8>;
.reg .b64 %rd<2>;
.reg .pred %p;
)" + body +
         "\nret;\n}\n";
}

// Stores 0 + 1 + ... + 9.
const std::string loop = kernel_with(R"(
  ld.param.u64 %rd0, [out];
  mov.u32 %r0, 0; /* a comment */ mov.u32 %r1, 0;
again:
  .loc 1 7 3
  add.u32 %r1, %r1, %r0;
  { .reg .b32 %r1; mov.u32 %r1, 1; add.u32 %r0, %r0, %r1; }
  setp.lt.u32 %p, %r0, 0xA;
  @%p bra again;
  st.global.u32 [%rd0], %r1;)");

std::vector<int> lines_of(const Module& module, const Statement& statement) {
  std::vector<int> lines;
  for (std::uint32_t at = statement.location; at != 0; at = module.locations[at].inlined_at) {
    lines.push_back(static_cast<int>(module.locations[at].line));
  }
  return lines;
}

TEST(Parser, ScopesLabelsAndCommentsMeanWhatTheySay) {
  executor::testing::Rig rig(loop);
  const auto out = rig.unwritten_buffer("out", 4);
  rig.launch("k", 1, 1, {out});
  EXPECT_THAT(rig.read<int>(out), ElementsAre(45));
}

TEST(Parser, AnInstructionThatWeLackMattersOnlyWhereItRuns) {
  executor::testing::Rig rig(
      kernel_with("mov.u32 %r0, %tid.x; setp.eq.u32 %p, %r0, 1; @%p tcgen05.fence::after_thread_sync;"));
  rig.launch("k", 1, 1, {0});
  EXPECT_TRUE(rig.limitations.empty());
  rig.launch("k", 1, 2, {0});
  ASSERT_EQ(rig.limitations.size(), 1U);
  EXPECT_EQ(rig.limitations[0].what, "the instruction tcgen05.fence::after_thread_sync");
}

TEST(Parser, InlinedCodeKnowsWhereItWasInlinedAlsoInADebugBuild) {
  const Module optimised =
      parse(kernel_with(".loc 1 5 1\n.loc 2 90 1, function_name $f, inlined_at 1 5 1\nmov.u32 %r0, 0;"));
  EXPECT_THAT(lines_of(optimised, optimised.functions[0].body[0]), ElementsAre(90, 5));
  const Module debug = parse(kernel_with(".loc 1 5 1\n.loc 2 90 1\nmov.u32 %r0, 0;", "sm_90, debug"));
  EXPECT_THAT(lines_of(debug, debug.functions[0].body[0]), ElementsAre(90, 5));
}

TEST(Parser, AnErrorNamesItsCause) {
  EXPECT_THAT([] { parse(kernel_with("mov.u32 %r0, [;")); },
              ::testing::ThrowsMessage<FormatError>(HasSubstr("line 10")));
  EXPECT_THROW(parse(kernel_with(std::string(100'000, '{'))), FormatError);
}

TEST(Parser, DamagedTextIsReadOrRefusedAndNothingElse) {
  std::mt19937 random(1);
  int refused = 0;
  for (std::size_t n = 0; n < 4 * loop.size(); ++n) {
    std::string text = loop;
    if (n < loop.size()) {
      text.resize(n);
    } else {
      text[n % loop.size()] = static_cast<char>(random());
    }
    try {
      parse(text);
    } catch (const FormatError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, loop.size());
}

TEST(Contraction, FusesOnlyWhereNoRoundingIsNamed) {
  const auto second_opcode = [](const std::string& body) {
    Module module = parse(kernel_with(body));
    contract(module.functions[0]);
    return module.functions[0].body[1].opcode.text();
  };
  EXPECT_EQ(second_opcode("mul.f32 %r0, %r1, %r2; sub.f32 %r3, %r0, %r4;"), "fma.rn.f32");
  EXPECT_EQ(second_opcode("mul.rn.f32 %r0, %r1, %r2; sub.f32 %r3, %r0, %r4;"), "sub.f32");
  EXPECT_EQ(second_opcode("mul.f32 %r0, %r1, %r2; sub.rn.f32 %r3, %r0, %r4;"), "sub.rn.f32");
}

TEST(Uses, ARegisterIsWholeUnlessAPartOfItMayBePickedOut) {
  const auto bytes = [](const std::string& body) {
    const Function function = parse(kernel_with(body)).functions[0];
    return bytes_used_whole(function)[function.body[0].operands[1].index];
  };
  EXPECT_EQ(bytes("add.f32 %r1, %r0, %r0; shl.b32 %r2, %r0, 1;"), 4);
  EXPECT_EQ(bytes("add.s32 %r1, %r0, 1; and.b32 %r2, %r0, 255;"), 0);
  EXPECT_EQ(bytes("cvt.u16.u32 %r1, %r0;"), 0);
  EXPECT_EQ(bytes("add.f16x2 %r1, %r0, %r0;"), 0);
}

}  // namespace
}  // namespace warpcheck::ptx

#include <gtest/gtest.h>

#include "ptx/parse/parser.h"

namespace warpcheck::ptx {
namespace {

// The last statement's opcode. %tile is an address in shared memory, and %word what was loaded from there.
std::string opcode_of(const std::string& statement) {
  const Module module = parse(R"(.version 8.4
.target sm_90
.address_size 64
.extern .shared .align 16 .b8 tile[];
.entry k() {
.reg .b32 %tile, %word, %r; .reg .b64 %generic, %u, %descriptor;
mov.u32 %tile, tile; add.u32 %tile, %tile, 16; ld.shared.u32 %word, [%tile];
cvt.u64.u32 %u, %tile; cvta.shared.u64 %generic, %u;
)" + statement + "; }");
  const std::vector<Statement>& body = module.functions[0].body;
  return body[body.size() - 2].opcode.text();
}

TEST(RankBits, OnlyAChangeOfASharedAddressesRankBecomesAMapping) {
  EXPECT_EQ(opcode_of("xor.b32 %r, %tile, 16777216"), "mapa.xor.b32");
  EXPECT_EQ(opcode_of("xor.b64 %u, %generic, 16777216"), "mapa.xor.b64");
  EXPECT_EQ(opcode_of("and.b32 %r, %tile, -16777217"), "mapa.and.b32");
  EXPECT_EQ(opcode_of("xor.b32 %r, %word, 16777216"), "xor.b32");
  EXPECT_EQ(opcode_of("xor.b32 %r, %tile, 16777232"), "xor.b32");
  EXPECT_EQ(opcode_of("and.b32 %r, %tile, 16777215"), "and.b32");
  // A matrix descriptor has a stride in those bits.
  EXPECT_EQ(opcode_of("shr.u64 %descriptor, %u, 4; or.b64 %descriptor, %descriptor, 16777216"), "or.b64");
}

}  // namespace
}  // namespace warpcheck::ptx

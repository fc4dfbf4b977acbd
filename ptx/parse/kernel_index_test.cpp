#include "ptx/parse/kernel_index.h"

#include <gtest/gtest.h>

#include "ptx/parse/parser.h"

namespace warpcheck::ptx {
namespace {

TEST(KernelIndex, LeavesOneKernelAndEveryFunctionInItsPlace) {
  const KernelIndex index(R"(.version 8.0
.target sm_90
.address_size 64
.extern .entry elsewhere();
.func helper() { ret; }
.visible .entry first(.param .u32 n) .maxntid 32, 1, 1 {
  { // } .entry
  }
  /* { */ ret;
}
.global .u32 table[2] = {1, 2};
.entry second() { call helper; ret; }
.file 1 "odd {.cu"
)");
  const auto defined = [](const std::string& text) {
    std::string names;
    for (const Function& function : parse(text).functions)
      names += function.defined ? function.name + " " : "- ";
    return names;
  };
  EXPECT_EQ(defined(index.whole()), "- helper first second ");
  EXPECT_EQ(defined(index.with_only("first")), "- helper first - ");
  EXPECT_EQ(defined(index.with_only("second")), "- helper - second ");
  EXPECT_EQ(defined(index.with_only("")), "- helper - - ");
  EXPECT_EQ(parse(index.with_only("first")).functions[2].max_threads, 32U);
  EXPECT_EQ(parse(index.with_only("first")).variables.size(), 1U);
}

}  // namespace
}  // namespace warpcheck::ptx

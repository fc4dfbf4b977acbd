// The im2col copies that a card refuses. corpus/programs/tensor_copies.cu has those that it runs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "executor/machine/async/tensor_map.h"
#include "executor/testing/rig.h"

namespace warpcheck::executor {
namespace {

using ::testing::HasSubstr;

// Two images of 5 x 3 pixels with 4 channels. The filter's base goes from -1 to 3 along their rows.
std::string findings_of(const std::string& copy, bool im2col = true) {
  testing::Rig rig(R"(.version 8.4
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 map) {
.reg .b64 %map; .reg .b16 %zero, %most, %large; .reg .pred %p;
.shared .align 128 .b8 tile[128];
.shared .b64 full;
ld.param.u64 %map, [map]; mov.b16 %zero, 0; mov.b16 %most, 255; mov.b16 %large, 256;
mbarrier.init.shared.b64 [full], 1; mbarrier.arrive.expect_tx.shared.b64 _, [full], 128;
cp.async.bulk.tensor.4d)" +
                   copy + R"(;
again: mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra again;
ret;
})");
  const TensorMap map{.address = rig.buffer("images", std::vector<float>(2 * 3 * 5 * 4)),
                      .last_dimension = 3,
                      .element = TensorMap::Element::f32,
                      .im2col = im2col,
                      .extents = {4, 5, 3, 2},
                      .strides = {16, 80, 240},
                      .lower_corner = {-1, 0},
                      .upper_corner = {-1, 0},
                      .box = {4, 8, 1, 1},
                      .steps = {1, 1, 1, 1}};
  rig.launch("k", 1, 1, {rig.buffer("map", std::vector{map})});
  EXPECT_TRUE(rig.limitations.empty());
  return rig.findings.empty() ? "" : rig.findings[0].message;
}

std::string load(const std::string& at, const std::string& offsets = "%zero, %zero") {
  return ".shared::cluster.global.im2col.mbarrier::complete_tx::bytes [tile], [%map, {" + at +
         "}], [full], {" + offsets + "}";
}

TEST(Im2col, AFiltersBaseLiesInTheBoundingBox) {
  EXPECT_EQ(findings_of(load("0, -1, 0, 0")), "");
  EXPECT_EQ(findings_of(load("0, 3, 2, 1")), "");
  EXPECT_THAT(findings_of(load("0, -2, 0, 0")), HasSubstr("outside its bounding box from -1 to 3"));
  EXPECT_THAT(findings_of(load("0, 4, 0, 0")), HasSubstr("outside its bounding box from -1 to 3"));
  EXPECT_THAT(findings_of(load("0, 0, 3, 0")), HasSubstr("outside its bounding box from 0 to 2"));
}

TEST(Im2col, AnOffsetFitsItsField) {
  EXPECT_EQ(findings_of(load("0, 0, 0, 0", "%most, %most")), "");
  EXPECT_THAT(findings_of(load("0, 0, 0, 0", "%zero, %large")), HasSubstr("must be below 256"));
}

TEST(Im2col, AStoresBoundingBoxLiesInTheImage) {
  EXPECT_THAT(findings_of(".global.shared::cta.im2col_no_offs.bulk_group [%map, {0, 0, 0, 0}], [tile]"),
              HasSubstr("reaches outside the image"));
}

TEST(Im2col, ACopyAndItsMapHaveOneMode) {
  const std::string tiled =
      ".shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%map, {0, 0, 0, 0}], [full]";
  EXPECT_EQ(findings_of(tiled, false), "");
  EXPECT_THAT(findings_of(tiled), HasSubstr("from cuTensorMapEncodeTiled"));
  EXPECT_THAT(findings_of(load("0, 0, 0, 0"), false), HasSubstr("from cuTensorMapEncodeIm2col"));
}

}  // namespace
}  // namespace warpcheck::executor

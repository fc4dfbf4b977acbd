// One GoogleTest case for each law and each domain of both operators.
#include <properties/gtest.h>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  warpcheck::properties::add_tests("softmax", KERNELS "/softmax.cu", {.strict = true});
  warpcheck::properties::add_tests("layer_norm", KERNELS "/layer_norm.cu", {.strict = true});
  return RUN_ALL_TESTS();
}

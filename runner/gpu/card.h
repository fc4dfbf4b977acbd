// The GPU that this machine has, asked of NVIDIA's driver.
#pragma once

#include <cstdint>
#include <string>

namespace warpcheck::runner {

struct Card {
  std::string name;
  int arch = 0;
  std::uint64_t memory = 0;  // In bytes.
  int cuda_version = 0;      // The newest that the driver runs: 13000 is 13.0.
};

// The first that CUDA_VISIBLE_DEVICES leaves. Throws LoadError, with the reason why there is none.
const Card& find_card();
bool has_card();

}  // namespace warpcheck::runner

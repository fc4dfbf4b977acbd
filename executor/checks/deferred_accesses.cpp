#include "executor/checks/deferred_accesses.h"

namespace warpcheck::executor {

bool DeferredAccesses::claim(const Access& access) {
  const std::uint64_t bytes = (std::uint64_t{1} << access.size) - 1;
  std::uint64_t again = 0;
  // Neighbouring lanes mostly share a granule, whose bits then stay in a register.
  std::uint32_t current = access.low / granule;
  std::uint64_t bits = written_bytes_[current];
  for (const int lane : LanesOf{access.lanes}) {
    const std::uint32_t offset = access.offsets[lane];
    if (offset / granule != current) {
      written_bytes_[current] = bits;
      current = offset / granule;
      bits = written_bytes_[current];
    }
    again |= bits & bytes << offset % granule;
    bits |= bytes << offset % granule;
    // A variable may lie off the alignment of an access to it, which can then straddle two granules.
    if (const std::uint32_t end = offset % granule + access.size; end > granule) [[unlikely]] {
      written_bytes_[current + 1] |= bytes >> (access.size - (end - granule));
      again = 1;
    }
  }
  written_bytes_[current] = bits;
  return again == 0;
}

void DeferredAccesses::clear() {
  for (std::size_t word = 0; word < written_.words.size(); ++word) {
    for (std::uint64_t& bits = written_.words[word]; bits != 0; bits &= bits - 1) {
      written_bytes_[64 * word + std::countr_zero(bits)] = 0;
    }
  }
  read_ = {};
  reads_.clear();
  writes_.clear();
}

}  // namespace warpcheck::executor

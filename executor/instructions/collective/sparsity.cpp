#include "executor/instructions/collective/sparsity.h"

namespace warpcheck::executor {
namespace {

// Four bits place two elements among four, or one TF32 among two.
int elements_per_group(ptx::Type type) { return type == ptx::Type::tf32 ? 1 : 2; }

// Four lanes hold two rows of A, and so many of them have those rows' metadata, eight groups each.
int lanes_needed(ptx::Type type, int depth) { return depth / elements_per_group(type) / 4; }

}  // namespace

int Sparsity::selectors(ptx::Type type, int depth) { return 4 / lanes_needed(type, depth); }

Sparsity::Sparsity(const Registers& registers, Reg metadata, ptx::Type type, int depth, int selector) {
  const TaintedLanes tainted = registers.taint(metadata).lanes;
  const int each = elements_per_group(type);
  const bool of_bytes = size_of(type) == 1;
  for (int row = 0; row < TileProduct::rows; ++row) {
    const int first = row % 8 * 4 + selector * lanes_needed(type, depth);
    for (int k = 0; k < depth; ++k) {
      const int group = k / each;
      const int lane = first + (of_bytes ? row / 8 + group / 8 * 2 : group / 4);
      const int place = of_bytes ? group % 8 : row / 8 * 4 + group % 4;
      const std::uint32_t index = registers.words(metadata)[lane] >> (4 * place + k % each * 2) & 3;
      picks[row][k] = each == 1 ? 2 * group + index / 2 : 4 * group + index;
      unsound_rows = unsound_rows |
                     TaintedLanes{(tainted.poison >> lane & 1) << row, (tainted.unknown >> lane & 1) << row};
    }
  }
}

}  // namespace warpcheck::executor

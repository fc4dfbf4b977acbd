// One thread's bulk or tensor copy. Its bytes move at once, and the checks hold other accesses to the time at
// which a GPU would have promised them.
#pragma once

#include "executor/instructions/data/atomic.h"
#include "executor/machine/async/ranges.h"

namespace warpcheck::executor {

// The mode of such an instruction.
struct BulkForm {
  enum class Route : std::uint8_t { to_shared, to_global, between_blocks };

  Route route : 2;
  std::uint8_t dimensions : 3;  // Of a tensor copy, else zero.
  bool multicast : 1;
  bool reduces : 2;
  Change change;
  ptx::Type type;  // A tensor copy takes it from its map.
  bool im2col;
};

// Its sources. Those that a form lacks are zero, and the coordinates of a tensor copy follow, with the
// offsets of an im2col load.
namespace bulk_source {
inline constexpr int shared = 0;  // The target, unless the copy goes to global memory.
inline constexpr int other = 1;   // Or the tensor map.
inline constexpr int size = 2;
inline constexpr int barrier = 3;
inline constexpr int targets = 4;
inline constexpr int coordinates = 5;
}  // namespace bulk_source

Reduction reduction_by(Change change, ptx::Type type, bool flushes);

class BulkCopy {
 public:
  // Bytes of global memory, and where they lie in a buffer.
  struct Piece {
    GlobalPlace place;
    SharedRange range;
  };

  BulkCopy(Warp& warp, const Instruction& instruction, int lane)
      : warp(warp), instruction(instruction), lane(lane), form(std::bit_cast<BulkForm>(instruction.mode)) {}

  [[nodiscard]] std::uint64_t value(int source) const;
  [[nodiscard]] Address shared_address(int source = bulk_source::shared) const;
  // Reports a fault of the instruction, and ends the launch.
  [[noreturn]] void refuse(Kind kind, std::string message) const;

  // Puts the ranges' bytes, which `bytes` holds one after the other, in each block that the copy is for, and
  // tells its barrier object of them.
  Ticket deliver(Block& target, std::span<const SharedRange> ranges, ByteSpan bytes,
                 const Reduction& reduction = {}) const;
  // The reverse, from the thread's own block.
  [[nodiscard]] ByteBuffer collect(std::span<const SharedRange> ranges) const;
  // For a copy to global memory, of what collect() gave.
  void send(std::span<const SharedRange> ranges, ByteBuffer bytes, std::vector<Piece> pieces,
            Reduction reduction) const;

  Warp& warp;
  const Instruction& instruction;
  const int lane;
  const BulkForm form;
};

void run_tensor_copy(const BulkCopy& copy);

}  // namespace warpcheck::executor

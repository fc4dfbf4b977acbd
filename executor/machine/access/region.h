// The buffer in whose slot an address lies, and what to say of an access that misses it.
#pragma once

#include "executor/machine/observer.h"

namespace warpcheck::executor {

struct Area;

struct Region {
  ptx::Space space = ptx::Space::generic;  // Generic if the address is in no slot.
  Address start = 0;
  std::uint64_t size = 0;
  std::byte* bytes = nullptr;  // Null for sparse storage. For shared memory, the block's whole.
  ByteState* states = nullptr;
  Allocation* allocation = nullptr;
  const SharedVariable* variable = nullptr;
  Block* remote = nullptr;  // As in Reach.
  Area* area = nullptr;
  std::uint32_t offset = 0;  // Of its start, in the block's shared memory or in the lane's part of the area.
  Mask lanes = all_lanes;    // Those for which it lies there.
  bool is_local_variable = false;
};

Region region_of(Allocation* allocation);
// `space` is the one that the instruction names. A local region's size is that of `lane`.
Region find_region(Warp& warp, Address address, ptx::Space space, int lane);

// Reports why the lane may not make this access, and fails the launch. An `alignment` of zero is the size.
// `subject` stands for "read" or "write".
void report_bad_access(Warp& warp, const Instruction& instruction, int lane, Operation operation,
                       Address address, std::uint32_t size, const Region& region, std::uint32_t alignment = 0,
                       std::string_view subject = {});

// How `size` bytes at `offset` miss a buffer: "the last 4 past the end of x (3 floats)".
std::string describe_overrun(std::int64_t offset, std::uint64_t size, std::uint64_t buffer_size,
                             const std::string& buffer);

std::string_view name(Operation operation);

}  // namespace warpcheck::executor

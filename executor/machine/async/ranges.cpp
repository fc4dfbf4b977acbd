#include "executor/machine/async/ranges.h"

#include "executor/machine/access/region.h"
#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Space;

// In units of CallStatistics::cost.
constexpr std::uint64_t range_cost = 10;
constexpr std::uint64_t dense_bytes_per_cost = 64;
constexpr std::uint64_t computed_bytes_per_cost = 8;

// The checks find a lane's values after those of all lower lanes, so they hear of a long write in pieces.
constexpr std::uint32_t longest_piece = 512;

Region locate(Warp& warp, const Instruction& instruction, int lane, Address address, const RangeTerms& terms,
              Space space) {
  Region region = find_region(warp, address, space, lane);
  if (region.space != space) region = {};
  const bool forbidden = terms.operation != Operation::read && region.allocation != nullptr &&
                         region.allocation->role == Role::constant;
  if (region.space == space && terms.size <= region.size &&
      address - region.start <= region.size - terms.size && address % terms.alignment == 0 && !forbidden) {
    return region;
  }
  report_bad_access(warp, instruction, lane, terms.operation, address, terms.size, region, terms.alignment,
                    terms.subject);
  throw LaunchStopped{};
}

Access access_to(Warp& warp, const Instruction& instruction, int lane, Operation operation,
                 const GlobalPlace& place, std::uint32_t size) {
  static constexpr PerLane<std::uint32_t> zeros{};
  Access access(warp, instruction, operation, size);
  access.lanes = lane_bit[lane];
  access.allocation = place.allocation;
  access.base = place.offset;
  access.offsets = zeros.data();
  access.high = size;
  access.solid = true;
  const bool dense = place.allocation->storage->bytes() != nullptr;
  warp.block.cost += range_cost + size / (dense ? dense_bytes_per_cost : computed_bytes_per_cost);
  return access;
}

void write_piece(Warp& warp, const Instruction& instruction, int lane, const GlobalPlace& place,
                 ByteSpan bytes, const Reduction& reduction) {
  std::array<std::byte, warp_size * longest_piece> values;
  std::array<ByteState, warp_size * longest_piece> states;
  const ByteSpan own = ByteSpan{values.data(), states.data()}.part(lane * bytes.size, bytes.size);
  own.copy_from(bytes);
  Access access =
      access_to(warp, instruction, lane, reduction ? Operation::update : Operation::write, place, bytes.size);
  access.values = values.data();
  if (std::any_of(own.states, own.states + own.size,
                  [](ByteState state) { return state != ByteState::defined; }))
    access.states = states.data();
  warp.launch.notify(access);
  Storage& storage = *place.allocation->storage;
  if (reduction) {
    storage.read(place.offset, {own.values, own.size}, {own.states, own.size});
    reduction(own, bytes);
    warp.block.cost += bytes.size / 4;
    warp.launch.order_matters = true;
  }
  const std::uint64_t resident = storage.resident();
  storage.write(place.offset, {own.values, own.size}, {own.states, own.size});
  if (warp.launch.budget.sampled) warp.block.cost += storage.resident() - resident;
}

}  // namespace

SharedPlace locate_shared(Warp& warp, const Instruction& instruction, int lane, Address address,
                          const RangeTerms& terms) {
  const Region region = locate(warp, instruction, lane, address, terms, Space::shared);
  return {region.remote != nullptr ? region.remote : &warp.block,
          static_cast<std::uint32_t>(address - region.start) + region.offset};
}

GlobalPlace locate_global(Warp& warp, const Instruction& instruction, int lane, Address address,
                          const RangeTerms& terms) {
  const Region region = locate(warp, instruction, lane, address, terms, Space::global);
  return {region.allocation, address - region.start};
}

std::uint64_t sound_value(Warp& warp, const Instruction& instruction, int lane, Reg reg,
                          std::string_view use) {
  if (warp.require_sound(instruction, reg, lane_bit[lane], use) != 0) {
    warp.launch.fail(Failure::illegal_address);
    throw LaunchStopped{};
  }
  return warp.registers.get(reg, lane);
}

Address address_in(Warp& warp, const Instruction& instruction, int lane, Reg base, Space space) {
  const Address address = sound_value(warp, instruction, lane, base, "an address depends on");
  return space == Space::shared ? shared_window | static_cast<std::uint32_t>(address) : address;
}

ByteSpan shared_span(const SharedPlace& place, std::uint32_t size) {
  return ByteSpan{place.owner->shared_bytes.data(), place.owner->shared_states.data()}.part(place.offset,
                                                                                            size);
}

void read_global(Warp& warp, const Instruction& instruction, int lane, const GlobalPlace& place,
                 ByteSpan bytes) {
  warp.launch.notify(access_to(warp, instruction, lane, Operation::read, place, bytes.size));
  place.allocation->storage->read(place.offset, {bytes.values, bytes.size}, {bytes.states, bytes.size});
}

void write_global(Warp& warp, const Instruction& instruction, int lane, const GlobalPlace& place,
                  ByteSpan bytes, const Reduction& reduction) {
  ++warp.launch.changes;
  for (std::uint32_t at = 0; at < bytes.size; at += longest_piece) {
    write_piece(warp, instruction, lane, {place.allocation, place.offset + at},
                bytes.part(at, std::min(longest_piece, bytes.size - at)), reduction);
  }
}

}  // namespace warpcheck::executor

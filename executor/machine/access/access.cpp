#include "executor/machine/access/access.h"

#include <algorithm>

#include "executor/machine/access/dense_copy.h"
#include "executor/machine/access/region.h"
#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Space;

// In units of CallStatistics::cost. A stored byte is charged for its memory, and for the judging that awaits
// it.
constexpr std::uint64_t sparse_call_cost = 10;
constexpr std::uint64_t computed_bytes_per_cost = 8;
constexpr std::uint64_t cost_per_stored_byte = 1;

// An access that holds its own offsets.
struct Group : Access {
  Group(Warp& warp, const Instruction& instruction, Operation operation, std::uint32_t size)
      : Access(warp, instruction, operation, size) {
    offsets = own.data();
  }

  alignas(32) PerLane<std::uint32_t> own;
};

// Calls visit(size) with the size as a compile-time constant.
template <class Visit>
void with_size(std::uint32_t size, Visit visit) {
  switch (size) {
    case 1:
      return visit(std::integral_constant<std::uint32_t, 1>{});
    case 2:
      return visit(std::integral_constant<std::uint32_t, 2>{});
    case 4:
      return visit(std::integral_constant<std::uint32_t, 4>{});
    case 8:
      return visit(std::integral_constant<std::uint32_t, 8>{});
    default:
      return visit(std::integral_constant<std::uint32_t, 16>{});
  }
}

[[gnu::noinline]] void reject(Access& access, const Addresses& addresses, int lane, const Region& region) {
  report_bad_access(access.warp, access.instruction, lane, access.operation, addresses.of[lane], access.size,
                    region);
}

void spread_over_frames(Group& access, const Area& area) {
  const PerLane<std::uint32_t> offsets = access.own;
  const std::uint32_t size = access.size;
  const std::uint32_t stride = area.stride;
  const Mask lanes = access.lanes &=
      lanes_where([&](int lane) { return offsets[lane] + size <= area.sizes[lane]; });
  const std::uint32_t any = area.start(first_lane(lanes)) + offsets[first_lane(lanes)];
  for (int lane = 0; lane < warp_size; ++lane) {
    const Mask active = (lanes & lane_bit[lane]) != 0 ? all_lanes : 0;
    access.own[lane] = ((stride * lane + offsets[lane]) & active) | (any & ~active);
  }
}

// Sets the lanes, offsets and extent of `access`: those of `rest` that lie at most `last` bytes past
// `origin`, and are aligned as `anchor` bytes past it is. Each offset is raised by `shift`.
void select_lanes(const Addresses& addresses, Mask rest, Address origin, std::uint32_t last,
                  std::uint32_t anchor, std::uint32_t shift, Group& access) {
  // Two loops over local arrays, so that each vectorises.
  alignas(32) PerLane<std::uint32_t> near;
  alignas(32) PerLane<std::uint32_t> far;
  for (int lane = 0; lane < warp_size; ++lane) {
    const std::uint64_t distance = addresses.of[lane] - origin;
    near[lane] = static_cast<std::uint32_t>(distance);
    far[lane] = static_cast<std::uint32_t>(distance >> 32);
  }
  const std::uint32_t misaligning = access.size - 1;
  Mask lanes = 0;
  std::uint32_t low = UINT32_MAX;
  std::uint32_t high = 0;
  for (int lane = 0; lane < warp_size; ++lane) {
    const std::uint32_t wrong = far[lane] | ((near[lane] - anchor) & misaligning) | (~rest & lane_bit[lane]) |
                                (std::max(near[lane], last) - last);
    const Mask good = wrong == 0 ? all_lanes : 0;
    const std::uint32_t at = ((near[lane] & good) | (anchor & ~good)) + shift;
    lanes |= good & lane_bit[lane];
    access.own[lane] = at;
    low = low < at ? low : at;
    high = high > at ? high : at;
  }
  access.lanes = lanes;
  access.low = low;
  access.high = high + access.size;
}

// Fills in `access` for the first of `rest`, which is in `region`, and for the others that lie in bounds near
// it. False if the first lane's access is bad, and has been reported.
bool next_group(const Addresses& addresses, Mask rest, Group& access, const Region& region) {
  constexpr std::uint64_t reach = std::uint64_t{1} << 30;
  const int anchor = first_lane(rest);
  const std::uint32_t size = access.size;
  const std::uint64_t offset = addresses.of[anchor] - region.start;
  const bool forbidden = access.operation != Operation::read && region.allocation != nullptr &&
                         region.allocation->role == Role::constant;
  if (region.size < size || offset > region.size - size || (addresses.of[anchor] & (size - 1)) != 0 ||
      forbidden) {
    reject(access, addresses, anchor, region);
    return false;
  }
  access.allocation = region.allocation;
  access.remote = region.remote;
  access.base = offset > reach ? offset - reach : 0;
  select_lanes(addresses, rest & region.lanes, region.start + access.base,
               static_cast<std::uint32_t>(std::min(region.size - size - access.base, 2 * reach)),
               static_cast<std::uint32_t>(offset - access.base), region.offset, access);
  if (region.area != nullptr) {
    spread_over_frames(access, *region.area);
    access.low = 0;
    access.high = region.area->bytes.size();
  } else {
    access.warp.launch.notify(access);
  }
  return true;
}

// visit(region) for each group of lanes. Returns the lanes whose access was good.
template <class Visit>
Mask for_each_group(const Addresses& addresses, Group& access, Visit visit) {
  Mask done = 0;
  for (Mask rest = addresses.lanes; rest != 0;) {
    const Region region =
        find_region(access.warp, addresses.of[first_lane(rest)], addresses.space, first_lane(rest));
    if (next_group(addresses, rest, access, region)) {
      visit(region);
      done |= access.lanes;
      rest &= ~access.lanes;
    } else {
      rest &= rest - 1;
    }
  }
  return done;
}

[[gnu::noinline]] void load_sparse(const Access& access, Parcel& parcel) {
  const std::uint32_t size = access.size;
  const bool was_tainted = parcel.tainted;
  // The states of all lanes are about to be set.
  if (access.lanes != all_lanes) parcel.prepare_states();
  int previous = -1;
  int previous_count = 0;
  access.for_each_run([&](int lane, int count) {
    const std::span bytes(&parcel.bytes[lane * size], count * size);
    const std::span states(&parcel.states[lane * size], count * size);
    if (previous >= 0 && access.offsets[lane] == access.offsets[previous] && count <= previous_count) {
      std::memcpy(bytes.data(), &parcel.bytes[previous * size], bytes.size());
      std::memcpy(states.data(), &parcel.states[previous * size], states.size());
      return;
    }
    access.allocation->storage->read(access.offset(lane), bytes, states);
    access.warp.block.cost += sparse_call_cost + bytes.size() / computed_bytes_per_cost;
    previous = lane;
    previous_count = count;
  });
  parcel.tainted = was_tainted || !all_defined(parcel.states.data(), warp_size * size);
}

[[gnu::noinline]] void store_sparse(const Access& access) {
  static constexpr std::array<ByteState, warp_size * max_access_size> defined{};
  Storage& storage = *access.allocation->storage;
  const std::uint64_t resident = storage.resident();
  const std::uint32_t size = access.size;
  access.for_each_run([&](int lane, int count) {
    storage.write(
        access.offset(lane), std::span(access.values + lane * size, count * size),
        std::span(access.states != nullptr ? access.states + lane * size : defined.data(), count * size));
    access.warp.block.cost += sparse_call_cost;
  });
  if (access.warp.launch.budget.sampled)
    access.warp.block.cost += (storage.resident() - resident) * cost_per_stored_byte;
}

[[gnu::noinline]] void make_unknown(Parcel& parcel, Mask lanes, std::uint32_t size) {
  parcel.set_taint({.lanes = {.unknown = lanes}}, size, 0, size);
}

// Their bytes are zeros, so that a call that goes on after a fault can be repeated.
[[gnu::noinline]] void stand_in_for_faults(Parcel& parcel, Mask lanes, std::uint32_t size) {
  for (const int lane : LanesOf{lanes}) std::fill_n(&parcel.bytes[lane * size], size, std::byte{0});
  make_unknown(parcel, lanes, size);
}

// Strong reads are how threads wait for each other, and how a skipped block would have spoken.
[[gnu::noinline]] void note_strong_read(const Access& access, Parcel& parcel) {
  Launch& launch = access.warp.launch;
  launch.order_matters = true;
  ++access.warp.strong_reads;
  launch.polls_host |= access.allocation != nullptr && access.allocation->on_host();
  const int lane = first_lane(access.lanes);
  std::uint64_t value = 0;
  std::memcpy(&value, &parcel.bytes[lane * access.size], std::min(access.size, 8U));
  access.warp.loops.polled(mix(access.offset(lane) + (std::uint64_t{access.lanes} << 32), value));
  if (access.allocation != nullptr && access.allocation->role == Role::scratch &&
      launch.strong_reads_unknown()) {
    make_unknown(parcel, access.lanes, access.size);
  }
}

void resolve_lanes(const Warp& warp, Reg base, std::int64_t offset, Addresses& addresses) {
  const Address window = addresses.space == Space::shared ? shared_window : local_window;
  const bool windowed = addresses.space == Space::shared || addresses.space == Space::local;
  if (warp.program.widths[base] == Width::word) {
    const std::uint32_t* __restrict bases = warp.registers.words(base);
    const Address high = windowed ? window : 0;
    const auto step = static_cast<std::uint32_t>(offset);
    for (int lane = 0; lane < warp_size; ++lane) addresses.of[lane] = high | (bases[lane] + step);
    return;
  }
  const std::uint64_t* __restrict bases = warp.registers.words<std::uint64_t>(base);
  const Address keep = windowed ? UINT32_MAX : UINT64_MAX;
  const Address high = windowed ? window : 0;
  for (int lane = 0; lane < warp_size; ++lane) addresses.of[lane] = high | ((bases[lane] + offset) & keep);
}

void load_lanes(Warp& warp, const Instruction& instruction, Mask lanes, const Addresses& addresses,
                std::uint32_t size, Parcel& parcel) {
  Group access(warp, instruction, Operation::read, size);
  const Mask done = for_each_group(addresses, access, [&](const Region& region) {
    if (region.bytes == nullptr) {
      load_sparse(access, parcel);
    } else {
      with_size(size, [&](auto constant) {
        gather_bytes<constant>(access, region.bytes + access.base, region.states + access.base,
                               access.lanes == addresses.lanes, parcel);
      });
    }
    if (instruction.semantics.strength != Strength::weak) note_strong_read(access, parcel);
  });
  if (done != lanes) stand_in_for_faults(parcel, lanes & ~done, size);
}

// `bytes` is null for sparse storage.
void write_to(std::byte* bytes, ByteState* states, const Access& access) {
  if (bytes == nullptr) return store_sparse(access);
  if (access.states != nullptr && access.allocation != nullptr)
    access.allocation->storage->may_taint(access.begin());
  with_size(access.size,
            [&](auto size) { scatter_bytes<size>(access, bytes + access.base, states + access.base); });
}

void store_lanes(Warp& warp, const Instruction& instruction, const Addresses& addresses, std::uint32_t size,
                 const Parcel& parcel) {
  Group access(warp, instruction, Operation::write, size);
  access.values = parcel.bytes.data();
  access.states = parcel.tainted ? parcel.states.data() : nullptr;
  access.poison_origin = parcel.poison_origin;
  ++warp.launch.changes;
  warp.launch.order_matters |= instruction.semantics.strength != Strength::weak;
  for_each_group(addresses, access, [&](const Region& region) {
    if (!warp.launch.withholds(access)) write_to(region.bytes, region.states, access);
  });
}

const auto tuned_resolve = Tuned<resolve_lanes>::pick();
const auto tuned_load = Tuned<load_lanes>::pick();
const auto tuned_store = Tuned<store_lanes>::pick();

void read_one(const Access& access, const Region& region, int lane, std::span<std::byte> bytes,
              std::span<ByteState> states) {
  if (region.bytes == nullptr) return region.allocation->storage->read(access.offset(lane), bytes, states);
  std::copy_n(region.bytes + access.offset(lane), bytes.size(), bytes.data());
  std::copy_n(region.states + access.offset(lane), states.size(), states.data());
}

void write_one(const Access& access, const Region& region, int lane, std::span<const std::byte> bytes,
               std::span<const ByteState> states) {
  if (region.bytes == nullptr) {
    access.warp.block.cost += 2 * sparse_call_cost;
    return region.allocation->storage->write(access.offset(lane), bytes, states);
  }
  if (region.allocation != nullptr && states[0] != ByteState::defined)
    region.allocation->storage->may_taint(access.offset(lane));
  std::ranges::copy(bytes, region.bytes + access.offset(lane));
  std::ranges::copy(states, region.states + access.offset(lane));
}

}  // namespace

bool Access::keeps_value(int lane) const {
  thread_local std::vector<std::byte> old;  // Kept, since each lane of a harmless race comes here.
  thread_local std::vector<ByteState> old_states;
  old.resize(size);
  old_states.resize(size);
  if (allocation != nullptr) {
    allocation->storage->read(offset(lane), old, old_states);
  } else {
    const Block& owner = remote != nullptr ? *remote : warp.block;
    std::copy_n(&owner.shared_bytes[offset(lane)], size, old.data());
    std::copy_n(&owner.shared_states[offset(lane)], size, old_states.data());
  }
  if (has(old_states[0], ByteState::unknown) ||
      (states != nullptr && has(states[lane * size], ByteState::unknown))) {
    return true;
  }
  return std::memcmp(old.data(), values + lane * size, size) == 0;
}

void resolve(Warp& warp, const Instruction& instruction, Mask lanes, Reg base, std::int64_t offset,
             Space space, Addresses& addresses) {
  addresses.lanes = lanes & ~warp.require_sound(instruction, base, lanes, "an address depends on");
  addresses.space = space;
  tuned_resolve(warp, base, offset, addresses);
}

void resolve_and_learn(Warp& warp, const Instruction& instruction, Mask lanes, std::uint32_t size,
                       Addresses& addresses) {
  const Semantics semantics = instruction.semantics;
  resolve(warp, instruction, lanes, instruction.source(0), instruction.immediate, semantics.space, addresses);
  Footprint& footprint = warp.launch.footprints[instruction.mode];
  // Where lanes lie differently each time, learning costs more than it saves.
  constexpr std::uint32_t period = 8;
  if (semantics.strength == Strength::weak && semantics.space != Space::local &&
      footprint.misses++ % period == 0) {
    footprint.learn(addresses.of, lanes, size);
  }
}

void write_global(const Access& access) {
  const Storage& storage = *access.allocation->storage;
  write_to(storage.bytes(), storage.states(), access);
}

void load(Warp& warp, const Instruction& instruction, Mask lanes, const Addresses& addresses,
          std::uint32_t size, Parcel& parcel) {
  tuned_load(warp, instruction, lanes, addresses, size, parcel);
}

void store(Warp& warp, const Instruction& instruction, const Addresses& addresses, std::uint32_t size,
           const Parcel& parcel) {
  tuned_store(warp, instruction, addresses, size, parcel);
}

void update(Warp& warp, const Instruction& instruction, Mask lanes, const Addresses& addresses,
            std::uint32_t size, const Update& change, Parcel& before) {
  Group access(warp, instruction, Operation::update, size);
  before.prepare_states();
  const Mask done = for_each_group(addresses, access, [&](const Region& region) {
    for (const int lane : LanesOf{access.lanes}) {
      const std::span old(&before.bytes[lane * size], size);
      const std::span old_states(&before.states[lane * size], size);
      read_one(access, region, lane, old, old_states);
      std::array<std::byte, max_access_size> value{};
      std::array<ByteState, max_access_size> states{};
      std::ranges::copy(old, value.data());
      // As with a load, a word of which only some bytes are uninitialised is sound: atomics on halves update
      // one.
      ByteState old_state = ByteState::defined;
      for (const ByteState state : old_states) old_state = old_state | state;
      if (!has(old_state, ByteState::unknown) && std::ranges::count(old_states, ByteState::defined) != 0) {
        old_state = ByteState::defined;
      }
      states.fill(change(lane, value.data(), old_state, region.space == Space::global));
      if (!std::equal(old.begin(), old.end(), value.begin())) ++warp.launch.changes;
      write_one(access, region, lane, {value.data(), size}, {states.data(), size});
    }
    warp.block.cost += 2 * std::popcount(access.lanes);
    note_strong_read(access, before);
  });
  if (done != lanes) stand_in_for_faults(before, lanes & ~done, size);
}

}  // namespace warpcheck::executor

#include "executor/machine/access/region.h"

#include <fmt/format.h>

#include <algorithm>

#include "executor/machine/grid/block.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Space;

std::string byte_count(std::uint64_t count) { return fmt::format("{} byte{}", count, count == 1 ? "" : "s"); }

std::string short_name(const Region& region) {
  if (region.allocation != nullptr) return region.allocation->label.name;
  return region.variable != nullptr ? region.variable->name : "local memory";
}

std::string long_name(const Region& region) {
  if (region.allocation != nullptr) return describe(*region.allocation);
  if (region.variable != nullptr) {
    return fmt::format("{} ({} of shared memory)", region.variable->name, byte_count(region.size));
  }
  return fmt::format("{} ({})", region.is_local_variable ? "a local array" : "the function's local arrays",
                     byte_count(region.size));
}

std::string describe_wild(Address address, Space space) {
  constexpr Address host_limit = Address{1} << 47;
  constexpr Address null_limit = Address{1} << 20;
  if (space == Space::shared) return "far outside every shared variable";
  if (space == Space::local) return "far outside the thread's local memory";
  if (address < null_limit) return "through a null pointer";
  if (address < host_limit) return "through a host pointer, which the device cannot use";
  return fmt::format("at {:#x}, which is in no allocation", address);
}

void narrow_to_variable(Region& region, const Frame& frame, Address address, int lane) {
  const Routine* routine = frame.routine[lane];
  region.lanes = lanes_where([&](int other) { return frame.routine[other] == routine; });
  if (routine->locals.empty()) return;
  const auto place = static_cast<std::int64_t>(address - region.start) + local_gap / 2;
  const auto later = std::ranges::upper_bound(
      routine->locals, place, {}, [](const LocalVariable& one) { return std::int64_t{one.start}; });
  const LocalVariable& variable = later == routine->locals.begin() ? *later : *std::prev(later);
  region.start += variable.start;
  region.size = variable.size;
  region.offset = variable.offset;
  region.is_local_variable = true;
}

}  // namespace

std::string_view name(Operation operation) {
  return operation == Operation::read ? "read" : operation == Operation::write ? "write" : "atomic update";
}

Region region_of(Allocation* allocation) {
  if (allocation == nullptr) return {};
  const Storage* storage = allocation->storage.get();
  return {.space = Space::global,
          .start = allocation->address,
          .size = storage != nullptr ? allocation->size : 0,
          .bytes = storage != nullptr ? storage->bytes() : nullptr,
          .states = storage != nullptr ? storage->states() : nullptr,
          .allocation = allocation};
}

Region find_region(Warp& warp, Address address, Space space, int lane) {
  const bool any = space == Space::generic;
  if (in_window(address, shared_window)) {
    const Address mapping = warp.program.maps_shared ? address & rank_bits : 0;
    const auto rank = static_cast<std::uint32_t>(mapping >> rank_shift) - 1;
    if (mapping != 0 && rank >= warp.block.cluster->size()) return {};
    Block& owner = mapping != 0 ? warp.block.cluster->block(rank) : warp.block;
    const SharedVariable* variable = owner.shared_variable_near(address - mapping);
    if (variable == nullptr || !(any || space == Space::shared)) return {};
    return {.space = Space::shared,
            .start = shared_window + mapping + variable->address,
            .size = variable->size,
            .bytes = owner.shared_bytes.data(),
            .states = owner.shared_states.data(),
            .variable = variable,
            .remote = &owner != &warp.block ? &owner : nullptr,
            .offset = variable->offset};
  }
  if (in_window(address, local_window)) {
    Area* area = warp.stack.area_at(address);
    if (area == nullptr || !(any || space == Space::local)) return {};
    Region region{.space = Space::local,
                  .start = local_window + slot_start(slot_of(address)),
                  .size = area->sizes[lane],
                  .bytes = area->bytes.data(),
                  .states = area->states.data(),
                  .area = area};
    if (slot_of(address) % 2 == Frame::locals && region.size != 0)
      narrow_to_variable(region, warp.stack[slot_of(address) / 2], address, lane);
    return region;
  }
  return region_of(warp.launch.memory.find(address));
}

std::string describe_overrun(std::int64_t offset, std::uint64_t size, std::uint64_t buffer_size,
                             const std::string& buffer) {
  if (offset < 0) return fmt::format("{} before the start of {}", byte_count(-offset), buffer);
  const auto start = static_cast<std::uint64_t>(offset);
  if (start < buffer_size)
    return fmt::format("the last {} past the end of {}", size - (buffer_size - start), buffer);
  if (start == buffer_size) return fmt::format("just past the end of {}", buffer);
  return fmt::format("{} past the end of {}", byte_count(start - buffer_size), buffer);
}

void report_bad_access(Warp& warp, const Instruction& instruction, int lane, Operation operation,
                       Address address, std::uint32_t size, const Region& region, std::uint32_t alignment,
                       std::string_view subject) {
  if (alignment == 0) alignment = size;
  const auto offset = static_cast<std::int64_t>(address - region.start);
  const bool wild = region.space == Space::generic;
  const bool inside =
      !wild && size <= region.size && static_cast<std::uint64_t>(offset) <= region.size - size;
  const bool starts_inside = !wild && static_cast<std::uint64_t>(offset) < region.size;
  const Kind kind = starts_inside && address % alignment != 0 ? Kind::misaligned : Kind::out_of_bounds;
  if (warp.launch.first_report(kind, instruction)) {
    std::string message =
        fmt::format("{} of {}", subject.empty() ? name(operation) : subject, byte_count(size));
    if (wild && warp.program.maps_shared && in_window(address, shared_window) &&
        (address & rank_bits) >> rank_shift > warp.block.cluster->size()) {
      message += fmt::format(" in the shared memory of a block that its cluster of {} does not have",
                             warp.block.cluster->size());
    } else if (wild) {
      message += ' ' + describe_wild(address, instruction.semantics.space);
    } else if (region.allocation != nullptr && !region.allocation->storage) {
      message += fmt::format(" in {}, which has been freed", long_name(region));
    } else if (!inside && kind != Kind::misaligned) {
      message += ", " + describe_overrun(offset, size, region.size, long_name(region));
    } else if (kind == Kind::misaligned) {
      message += fmt::format(" at byte {} of {}: the address is a multiple of {}, not of {}", offset,
                             long_name(region), address & (0 - address), alignment);
      if (region.allocation == nullptr && region.start % alignment != 0)
        message += fmt::format(". The variable itself is not aligned: declare it __align__({})", alignment);
    } else {
      message += fmt::format(" in {}, which is constant", long_name(region));
    }
    Finding finding{.kind = kind,
                    .message = message,
                    .variant = fmt::format("{} {}", name(operation), wild ? "nowhere" : short_name(region)),
                    .site = warp.site(instruction, lane)};
    if (!wild) finding.place = Place{short_name(region), offset, size};
    warp.launch.report(finding);
  }
  warp.launch.fail(kind == Kind::misaligned ? Failure::misaligned_address : Failure::illegal_address);
}

}  // namespace warpcheck::executor

#include "executor/sampling/dry_run/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "executor/machine/access/region.h"
#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"
#include "executor/memory/byte_set.h"

namespace warpcheck::executor::dry_run {
namespace {

constexpr std::uint64_t most_recorded_bits = 1 << 29;  // Of one allocation.
constexpr std::size_t most_ranges = 1 << 16;

Operation operation_of(const Instruction& touch) {
  return static_cast<Operation>(std::bit_cast<TouchTerms>(touch.mode).operation);
}
std::uint32_t size_of(const Instruction& touch) { return std::bit_cast<TouchTerms>(touch.mode).size; }

bool holds(const Allocation& allocation, Address address, std::uint32_t size) {
  return allocation.storage && size <= allocation.size &&
         address - allocation.address <= allocation.size - size;
}

bool lie_within(Mask lanes, const PerLane<Address>& addresses, Address first, std::uint64_t last_offset,
                std::uint32_t size) {
  return (lanes & lanes_where([&](int lane) {
            return (addresses[lane] - first > last_offset) | ((addresses[lane] & (size - 1)) != 0);
          })) == 0;
}

// Aligned, too.
bool holds_all(const Allocation& allocation, Mask lanes, const PerLane<Address>& addresses,
               std::uint32_t size) {
  static const auto tuned = Tuned<lie_within>::pick();
  return holds(allocation, allocation.address, size) &&
         tuned(lanes, addresses, allocation.address, allocation.size - size, size);
}

// The first bit from `from` on that is `wanted`, or the number of bits.
std::uint64_t find_bit(const std::vector<std::uint64_t>& words, std::uint64_t from, bool wanted) {
  for (std::uint64_t mask = UINT64_MAX << from % 64, word = from / 64; word < words.size(); ++word) {
    const std::uint64_t bits = (wanted ? words[word] : ~words[word]) & std::exchange(mask, UINT64_MAX);
    if (bits != 0) return 64 * word + std::countr_zero(bits);
  }
  return 64 * words.size();
}

}  // namespace

void Trace::touch(Warp& warp, const Instruction& instruction, Mask lanes, const PerLane<Address>& addresses) {
  const std::uint32_t size = size_of(instruction);
  const Operation operation = operation_of(instruction);
  const auto note = [&](const Allocation& allocation, Mask inside) {
    if (written_ && operation != Operation::read) record(allocation, inside, addresses, size);
    if (hulls == nullptr) return;
    for (const int lane : {first_lane(inside), static_cast<int>(std::bit_width(inside)) - 1})
      widen_hull(warp, instruction, allocation, lane, addresses[lane]);
  };
  Allocation* allocation = memory_.find(addresses[first_lane(lanes)]);
  if (allocation != nullptr && holds_all(*allocation, lanes, addresses, size))
    return note(*allocation, lanes);
  for (const int lane : LanesOf{lanes}) {
    const Address address = addresses[lane];
    if (allocation == nullptr || !holds(*allocation, address, size)) allocation = memory_.find(address);
    if (allocation == nullptr || !holds(*allocation, address, size) || (address & (size - 1)) != 0) {
      report_bad_access(warp, instruction, lane, operation, address, size, region_of(allocation));
    } else {
      note(*allocation, lane_bit[lane]);
    }
  }
}

void Trace::record(const Allocation& allocation, Mask lanes, const PerLane<Address>& addresses,
                   std::uint32_t size) {
  Bitmap& bitmap = (*written_)[allocation.serial];
  if (bitmap.words.empty()) {
    bitmap.shift = static_cast<int>(std::bit_width(allocation.size / most_recorded_bits));
    bitmap.words.resize((allocation.size >> bitmap.shift) / 64 + 1);
  }
  const auto set = [&](Address begin, Address end) {
    for_each_word((begin - allocation.address) >> bitmap.shift,
                  ((end - 1 - allocation.address) >> bitmap.shift) + 1,
                  [&](std::uint64_t word, std::uint64_t bits) { bitmap.words[word] |= bits; });
  };
  const Address first = addresses[0];
  if (lanes == all_lanes &&
      lanes_where([&](int lane) { return addresses[lane] != first + Address{size} * lane; }) == 0)
    return set(first, first + Address{size} * warp_size);
  for (const int lane : LanesOf{lanes}) set(addresses[lane], addresses[lane] + size);
}

void Trace::widen_hull(const Warp& warp, const Instruction& instruction, const Allocation& allocation,
                       int lane, Address address) const {
  const auto [entry, is_new] =
      hulls->try_emplace({allocation.serial, operation_of(instruction) != Operation::read});
  Hull& hull = entry->second;
  if (is_new)
    hull = {.size = allocation.size, .name = allocation.label.name, .site = warp.site(instruction, lane)};
  hull.begin = std::min(hull.begin, address - allocation.address);
  const std::uint64_t end = address - allocation.address + size_of(instruction);
  hull.end = std::max(hull.end, end);
  const Dim3 block = warp.block.id;
  if (Dim3{block.x + 1, block.y + 1, block.z + 1}.volume() == warp.launch.config.grid.volume())
    hull.end_of_last_blocks = std::max(hull.end_of_last_blocks, end);
}

void Trace::compare(Warp& warp, const Instruction& instruction, Mask lanes, const PerLane<Address>& addresses,
                    const PerLane<Address>& exact) {
  const Allocation* allocation = memory_.find(addresses[first_lane(lanes)]);
  if (allocation == nullptr) return;
  Wrapping& wrapping = wrappings_[{&instruction, allocation->serial}];
  const std::uint32_t size = size_of(instruction);
  if (addresses[first_lane(lanes)] == exact[first_lane(lanes)]) touched_as_meant_.insert(allocation->serial);
  for (const int lane : LanesOf{lanes}) {
    if (!holds(*allocation, addresses[lane], size)) continue;
    const std::uint64_t offset = addresses[lane] - allocation->address;
    const std::uint64_t meant = exact[lane] - allocation->address;
    wrapping.farthest = std::max(wrapping.farthest, offset);
    if (meant <= offset || meant >= wrapping.least_meant || !holds(*allocation, exact[lane], size)) continue;
    wrapping.least_meant = meant;
    const Label& label = allocation->label;
    const std::string_view verb = name(operation_of(instruction));
    wrapping.wrap = {
        .kind = Kind::wrong_value,
        .message = fmt::format("{} of {} {} of {} in place of {}: the index wraps in 32-bit arithmetic", verb,
                               label.element_size == 1 ? "byte" : "element", offset / label.element_size,
                               describe(*allocation), meant / label.element_size),
        .variant = fmt::format("wrapped {}", verb),
        .site = warp.site(instruction, lane),
        .place = Place{label.name, static_cast<std::int64_t>(offset), size}};
  }
}

void Trace::on_finding(const Finding& finding) {
  // The others come from what the slice lacks, such as a lane that it has ended early.
  if (std::ranges::count(std::array{Kind::out_of_bounds, Kind::misaligned, Kind::hang, Kind::wrong_value},
                         finding.kind) != 0) {
    findings_.push_back(finding);
  } else {
    throw BlockAbandoned{};
  }
}

std::vector<Finding> Trace::findings() const {
  std::vector<Finding> all = findings_;
  // An instruction that gets as far by itself wraps on purpose. So does a launch whose every index wraps: it
  // has been given a part of the array.
  for (const auto& [key, wrapping] : wrappings_) {
    if (wrapping.least_meant != UINT64_MAX && wrapping.least_meant > wrapping.farthest &&
        touched_as_meant_.contains(key.second))
      all.push_back(wrapping.wrap);
  }
  return all;
}

Writes Trace::writes() const {
  Writes all;
  for (const auto& [serial, bitmap] : written_.value()) {
    const auto& [shift, words] = bitmap;
    std::vector<ByteRange>& ranges = all[serial];
    const std::uint64_t bits = 64 * words.size();
    for (std::uint64_t first = find_bit(words, 0, true); first < bits;) {
      const std::uint64_t end = ranges.size() < most_ranges ? find_bit(words, first, false) : bits;
      ranges.push_back({first << shift, (end - first) << shift});
      first = find_bit(words, end, true);
    }
  }
  return all;
}

}  // namespace warpcheck::executor::dry_run

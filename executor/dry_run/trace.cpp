#include "executor/dry_run/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "executor/machine/block.h"
#include "executor/machine/region.h"
#include "executor/memory/byte_set.h"

namespace warpcheck::executor::dry_run {
namespace {

constexpr std::uint64_t most_recorded_bytes = 1 << 29;  // Of one allocation.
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

Region region_of(Allocation* allocation) {
  if (allocation == nullptr) return {};
  return {.space = ptx::Space::global,
          .start = allocation->address,
          .size = allocation->storage ? allocation->size : 0,
          .allocation = allocation};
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
  Allocation* allocation = memory_.find(addresses[first_lane(lanes)]);
  const bool recorded = written_ && operation != Operation::read;
  if (!recorded && allocation != nullptr && holds_all(*allocation, lanes, addresses, size)) return;
  for (const int lane : LanesOf{lanes}) {
    const Address address = addresses[lane];
    if (allocation == nullptr || !holds(*allocation, address, size)) allocation = memory_.find(address);
    if (allocation == nullptr || !holds(*allocation, address, size) || (address & (size - 1)) != 0) {
      report_bad_access(warp, instruction, lane, operation, address, size, region_of(allocation));
    } else if (recorded && written_) {
      record(*allocation, address - allocation->address, size);
    }
  }
}

void Trace::record(const Allocation& allocation, std::uint64_t offset, std::uint32_t size) {
  if (allocation.size > most_recorded_bytes) return lose_writes();
  std::vector<std::uint64_t>& words = (*written_)[allocation.serial];
  if (words.empty()) words.resize(allocation.size / 64 + 1);
  for_each_word(offset, offset + size, [&](std::uint64_t word, std::uint64_t bits) { words[word] |= bits; });
}

void Trace::compare(Warp& warp, const Instruction& instruction, Mask lanes, const PerLane<Address>& addresses,
                    const PerLane<Address>& exact) {
  const Allocation* allocation = memory_.find(addresses[first_lane(lanes)]);
  if (allocation == nullptr) return;
  Extent& extent = extents_[{&instruction, allocation->serial}];
  const std::uint32_t size = size_of(instruction);
  if (addresses[first_lane(lanes)] == exact[first_lane(lanes)]) touched_as_meant_.insert(allocation->serial);
  for (const int lane : LanesOf{lanes}) {
    if (!holds(*allocation, addresses[lane], size)) continue;
    const std::uint64_t offset = addresses[lane] - allocation->address;
    const std::uint64_t meant = exact[lane] - allocation->address;
    extent.farthest = std::max(extent.farthest, offset);
    if (meant <= offset || meant >= extent.least_meant || !holds(*allocation, exact[lane], size)) continue;
    extent.least_meant = meant;
    const Label& label = allocation->label;
    const std::string_view verb = name(operation_of(instruction));
    extent.wrap = {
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
  // The others come from what the skeleton lacks, such as a lane that it has ended early.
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
  for (const auto& [key, extent] : extents_) {
    if (extent.least_meant != UINT64_MAX && extent.least_meant > extent.farthest &&
        touched_as_meant_.contains(key.second))
      all.push_back(extent.wrap);
  }
  return all;
}

Writes Trace::writes() const {
  Writes all;
  for (const auto& [serial, words] : written_.value()) {
    std::vector<ByteRange>& ranges = all[serial];
    const std::uint64_t bits = 64 * words.size();
    for (std::uint64_t first = find_bit(words, 0, true); first < bits;) {
      const std::uint64_t end = ranges.size() < most_ranges ? find_bit(words, first, false) : bits;
      ranges.push_back({first, end - first});
      first = find_bit(words, end, true);
    }
  }
  return all;
}

}  // namespace warpcheck::executor::dry_run

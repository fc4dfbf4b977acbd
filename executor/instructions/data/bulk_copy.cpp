#include "executor/instructions/data/bulk_copy.h"

#include <fmt/core.h>

#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

constexpr std::uint64_t shared_bytes_per_cost = 64;  // In units of CallStatistics::cost.

ByteState joint_state(ByteSpan bytes) {
  ByteState state = ByteState::defined;
  for (std::uint32_t n = 0; n < bytes.size; ++n) state = state | bytes.states[n];
  return state;
}

}  // namespace

Reduction reduction_by(Change change, ptx::Type type, bool flushes) {
  return [=](ByteSpan target, ByteSpan operand) {
    const std::uint32_t size = size_of(type);
    for (std::uint32_t at = 0; at + size <= target.size; at += size) {
      std::uint64_t old = 0;
      std::uint64_t other = 0;
      std::memcpy(&old, target.values + at, size);
      std::memcpy(&other, operand.values + at, size);
      const std::uint64_t result = changed(change, type, old, other, flushes);
      std::memcpy(target.values + at, &result, size);
      const ByteState state = joint_state(target.part(at, size)) | joint_state(operand.part(at, size));
      std::fill_n(target.states + at, size,
                  has(state, ByteState::unknown)     ? ByteState::unknown
                  : has(state, ByteState::unwritten) ? ByteState::computed
                                                     : state);
    }
  };
}

std::uint64_t BulkCopy::value(int source) const {
  return sound_value(warp, instruction, lane, instruction.source(source), "a bulk copy depends on");
}

Address BulkCopy::shared_address(int source) const {
  return address_in(warp, instruction, lane, instruction.source(source), instruction.semantics.space);
}

void BulkCopy::refuse(Kind kind, std::string message) const {
  warp.launch.stop(Failure::illegal_instruction, {.kind = kind,
                                                  .message = std::move(message),
                                                  .variant = "bulk copy",
                                                  .site = warp.site(instruction, lane)});
}

Ticket BulkCopy::deliver(Block& target, std::span<const SharedRange> ranges, ByteSpan bytes,
                         const Reduction& reduction) const {
  Cluster& cluster = *warp.block.cluster;
  const SharedPlace barrier =
      locate_shared(warp, instruction, lane, shared_address(bulk_source::barrier),
                    {.size = Mbarrier::size, .alignment = Mbarrier::size, .subject = "mbarrier"});
  const Mask ranks = form.multicast ? value(bulk_source::targets) & 0xFFFF : lane_bit[target.rank];
  if (ranks >> cluster.size() != 0)
    refuse(Kind::out_of_bounds, fmt::format("the mask {:#x} names a block that a cluster of {} does not have",
                                            ranks, cluster.size()));
  if (!form.multicast && barrier.owner != &target)
    refuse(Kind::barrier, "the copy's mbarrier is not in the block that it writes to: map both with mapa");
  Ticket ticket{};
  for (const int rank : LanesOf{ranks}) {
    Block& owner = cluster.block(rank);
    Mbarrier& object = Mbarrier::in(owner, barrier.offset, warp, instruction, lane);
    ticket = object.ticket();
    warp.launch.notify(AsyncAccess{warp, instruction, lane, owner,
                                   reduction ? Operation::update : Operation::write, ranges, ticket});
    std::uint32_t at = 0;
    for (const SharedRange& range : ranges) {
      const ByteSpan place = shared_span({&owner, range.offset}, range.size);
      reduction ? reduction(place, bytes.part(at, range.size)) : place.copy_from(bytes.part(at, range.size));
      at += range.size;
    }
    if (instruction.semantics.release) {
      warp.launch.notify({.kind = Sync::Kind::signal,
                          .block = owner,
                          .instruction = instruction,
                          .warp = &warp,
                          .lanes = lane_bit[lane],
                          .barrier = &object});
    }
    object.complete_bytes({&warp, &instruction, lane}, bytes.size);
    warp.block.cost += bytes.size / shared_bytes_per_cost;
  }
  return ticket;
}

ByteBuffer BulkCopy::collect(std::span<const SharedRange> ranges) const {
  std::uint32_t size = 0;
  for (const SharedRange& range : ranges) size += range.size;
  ByteBuffer bytes(size);
  std::uint32_t at = 0;
  for (const SharedRange& range : ranges) {
    bytes.span().part(at, range.size).copy_from(shared_span({&warp.block, range.offset}, range.size));
    at += range.size;
  }
  warp.block.cost += size / shared_bytes_per_cost;
  return bytes;
}

void BulkCopy::send(std::span<const SharedRange> ranges, ByteBuffer bytes, std::vector<Piece> pieces,
                    Reduction reduction) const {
  WarpQueues& queues = warp.block.cluster->queues(warp);
  const std::uint32_t& group = queues.bulk_groups[lane];
  std::vector<GlobalRange> targets;
  targets.reserve(pieces.size());
  for (const auto& [place, range] : pieces)
    targets.push_back({place.allocation, place.offset, place.offset + range.size});
  warp.launch.notify(AsyncAccess{warp,
                                 instruction,
                                 lane,
                                 warp.block,
                                 Operation::read,
                                 ranges,
                                 {Ticket::Kind::bulk_group, &group, group},
                                 targets});
  queues.stores.push_back({lane, group,
                           [copy = *this, bytes = std::move(bytes), pieces = std::move(pieces),
                            reduction = std::move(reduction)]() mutable {
                             for (const auto& [place, range] : pieces)
                               write_global(copy.warp, copy.instruction, copy.lane, place,
                                            bytes.span().part(range.offset, range.size), reduction);
                           }});
}

}  // namespace warpcheck::executor

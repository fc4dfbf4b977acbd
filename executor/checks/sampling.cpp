#include "executor/checks/sampling.h"

#include <algorithm>
#include <set>

#include "executor/machine/block.h"

namespace warpcheck::executor {
namespace {

std::set<Allocation*> reachable(const Launch& launch) {
  const GlobalMemory& memory = launch.machine.memory;
  std::set<Allocation*> all;
  if (launch.program.loads_pointers) {
    for (Allocation* allocation : memory.live()) all.insert(allocation);
  }
  for (const Address address : launch.program.variables) all.insert(memory.find(address));
  const std::vector<std::byte>& parameters = launch.config.parameters;
  for (std::size_t at = 0; at + sizeof(Address) <= parameters.size(); ++at) {
    Address address = 0;
    std::memcpy(&address, &parameters[at], sizeof address);
    all.insert(memory.find(address));
  }
  std::erase_if(all, [](const Allocation* one) {
    return one == nullptr || !one->storage || one->role != Role::scratch;
  });
  return all;
}

}  // namespace

void SkippedBlocks::on_block_start(Block& block) {
  pending_.resize(std::max<std::size_t>(pending_.size(), block.slot + 1));
  pending_[block.slot].clear();
}

void SkippedBlocks::on_access(const Access& access) {
  if (access.warp.program.synchronises || access.instruction.semantics.strength != Strength::weak) return;
  std::vector<Run>& runs = pending_[access.warp.block.slot];
  access.for_each_range([&](std::uint64_t first, std::uint64_t end) {
    const Run run{access.allocation->serial, {first, end - first}};
    if (!runs.empty() && runs.back().serial == run.serial &&
        runs.back().range.offset + runs.back().range.size == run.range.offset) {
      runs.back().range.size += run.range.size;
    } else {
      runs.push_back(run);
    }
  });
}

void SkippedBlocks::on_block_end(Block& block, bool finished) {
  if (finished) final_.insert(final_.end(), pending_[block.slot].begin(), pending_[block.slot].end());
}

void SkippedBlocks::on_launch_end(Launch& launch) {
  std::vector<Run> runs = std::exchange(final_, {});
  // A whole program goes on after a launch fails.
  if (!launch.skipped_blocks() && !(launch.failure != Failure::none && launch.options.whole_program)) return;
  std::ranges::sort(runs, {}, [](const Run& run) { return run.range.offset; });
  for (Allocation* allocation : reachable(launch)) {
    if (allocation->on_host()) {
      launch.machine.listener->on_unknown_reached_host();
      continue;
    }
    std::uint64_t from = 0;
    const auto forget_until = [&](std::uint64_t end) {
      if (from < end) allocation->storage->mark({from, end - from}, ByteState::unknown);
    };
    for (const Run& run : runs) {
      if (run.serial != allocation->serial) continue;
      forget_until(run.range.offset);
      from = std::max(from, run.range.offset + run.range.size);
    }
    forget_until(allocation->size);
  }
}

}  // namespace warpcheck::executor

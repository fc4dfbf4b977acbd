#include "executor/sampling/probe_branches.h"

#include <fmt/core.h>

namespace warpcheck::executor {
namespace {

constexpr std::uint64_t most_cost = 10'000'000;  // Of one call, after which only a new kernel is probed.
// A sample of blocks may miss the very ends of a buffer. The second share tells a large gap from the small
// one that a stride leaves.
constexpr std::array<std::uint64_t, 2> parts_left_out{64, 4};

}  // namespace

void ProbeBranches::add(Launch& launch, DryRun& dry_run) {
  const auto [entry, is_new] = outcomes_.try_emplace(launch.shared_program);
  if (cost_ > most_cost && !is_new) {
    hulls_are_whole_ = false;
    return;
  }
  const std::uint64_t before = launch.cost;
  DryRun::Probe probe = dry_run.probe(launch, hulls_);
  cost_ += launch.cost - before;
  entry->second.merge(probe.outcomes);
  hulls_are_whole_ &= probe.finished;
}

void ProbeBranches::add_branches(BranchList& list) const {
  for (const auto& [program, outcomes] : outcomes_) {
    KernelBranches branches(list, *program);
    for (const auto& [outcome, location] : outcomes)
      branches.add_comparison(outcome.first, outcome.second, location);
  }
  if (!hulls_are_whole_) return;
  for (const auto& entry : hulls_) {
    const bool written = entry.first.second;
    const dry_run::Hull& hull = entry.second;
    const auto add = [&](std::uint64_t kind) {
      list.add(branch_id(mix(std::hash<std::string>{}(hull.name), 2 * kind + (written ? 1 : 0)), true), [&] {
        return Coverage::Branch{.what = fmt::format("a kernel that {} only a part of {}",
                                                    written ? "writes" : "reads", hull.name),
                                .site = hull.site};
      });
    };
    for (const std::uint64_t parts : parts_left_out) {
      if (hull.size - (hull.end - hull.begin) > hull.size / parts) add(parts);
    }
    // Where the last block gets furthest, the least gap is none of the sample's making. A kernel that stops
    // short of each row's end leaves no other.
    if (hull.end_of_last_blocks == hull.end && hull.end < hull.size) add(0);
  }
}

}  // namespace warpcheck::executor

// The terms of one call into user code: how much of it to run, what came of it, and who hears of findings.
#pragma once

#include <cstdint>
#include <vector>

#include "executor/coverage.h"
#include "executor/finding.h"

namespace warpcheck::executor {

enum class Extent : std::uint8_t {
  automatic,  // Every block, unless a grid is too large to finish.
  sampled,    // Chosen blocks, each under a work budget. Never reports a hang for slowness alone.
  full,       // Every block.
};

struct CallOptions {
  std::uint64_t seed = 0;
  Extent extent = Extent::automatic;
  // The multiply-adds or element visits that the call needs. The watchdog's time limits scale with it.
  double work = 0;
  // Under Extent::full a large launch runs on this many, with the same results. Zero is one for each core.
  std::uint32_t threads = 0;
  // The race check may skip the reads of a buffer that a large launch only reads. See `reads_missed`.
  bool may_skip_reads = false;
  // Remember which store wrote each address, for writer_of(). Slow.
  bool trace_writers = false;
  // Chooses the order of blocks and warps. 0 is ascending.
  std::uint64_t schedule = 0;
  // The caller works on a non-blocking stream of its own, call_stream(), rather than on the null stream.
  bool side_stream = false;
  // The call repeats the one before it, on the same addresses. What it allocates and keeps is a leak.
  bool again = false;
  // The call is a whole program. What it never frees is a leak, and what it never reads again is its output.
  bool whole_program = false;
  // With Extent::sampled: only the coverage is wanted, and quickly. The first and the last block run, briefly
  // and unchecked, and no output is read. The caller resets the subject before a call that it judges.
  bool coverage_probe = false;
  // A launch that skips blocks takes seconds, if need be, to find all that they would write.
  bool trace_all_writes = false;
  // A sampled launch runs every block if that takes only seconds.
  bool finish_short_launches = false;
  // These ask for parts of CallStatistics.
  bool branch_coverage = false;
  std::vector<BranchId> branches_to_describe;  // Ascending.
  bool coverage = false;
  bool line_coverage = false;
  bool statement_coverage = false;
  bool list_mutants = false;
  // Run the code with the mutant of this Mutant::number planted in it.
  std::uint32_t mutant = 0;
};

struct CallStatistics {
  std::uint64_t launches = 0;  // That ran; rejected ones are findings.
  std::uint64_t blocks = 0;
  std::uint64_t blocks_run = 0;  // To their end. Fewer than `blocks` means sampled, or stopped by a fault.
  bool sampled = false;          // Blocks were skipped.
  // Some of those might have written anywhere in the buffers that they can reach.
  bool writes_untraced = false;
  // Atomics or other strong accesses ran, so another schedule may give other bits.
  bool order_matters = false;
  // A write may race with a read that was skipped. The call proves nothing, and must be made again without
  // CallOptions::may_skip_reads.
  bool reads_missed = false;
  // Warp instructions, and their equivalent in computed loads: a repeatable measure of time, near 10 ns each.
  std::uint64_t cost = 0;
  // Distinct extents and volumes of the blocks launched, for choosing sizes on both sides of them.
  std::vector<std::uint32_t> block_sizes;
  std::vector<std::uint64_t> kernels;  // A hash of the symbol of each that was launched.
  Coverage coverage;
  std::vector<Mutant> mutants;
};

// Hears of events as they happen, so that they survive a crash of the code that caused them.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void on_finding(const Finding& finding) = 0;
  // The call is beyond the executor. Nothing that happens later in it may be judged.
  virtual void on_limitation(const Limitation& limitation) = 0;
  // The host received unknown bytes. Nothing that happens later in the call may be judged, yet it is no
  // limitation: a sampled call promises no more.
  virtual void on_unknown_reached_host() = 0;
  // Brackets the time spent in the executor, which is not the user's host code's.
  virtual void on_busy(bool busy) = 0;
};

}  // namespace warpcheck::executor

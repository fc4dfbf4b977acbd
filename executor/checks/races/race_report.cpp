#include "executor/checks/races/race_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "executor/machine/access/region.h"
#include "executor/machine/grid/block.h"
#include "executor/machine/triton_symbol.h"

namespace warpcheck::executor {
namespace {

using With = Conflict::With;
using Cause = Conflict::Cause;

// Those before `race` are warnings.
enum class Nature : std::uint8_t {
  repeats_value,
  sets_flag,
  lockstep,
  unacquired,
  unflushed,
  other_proxy_flushed,
  race,
  out_of_scope,
  early_start,
  pending_load,
  // These go wrong only with some compilers and caches.
  incoherent,
  other_proxy,
  stale_line,
  unfenced_lock,
  unreleased,
  unordered_strong
};

bool same_warp(const Conflict& conflict) {
  return conflict.own.block == conflict.other.block &&
         conflict.own.thread / warp_size == conflict.other.thread / warp_size;
}

bool is_write(With with) { return with == With::write || with == With::strong_write; }

// No lane of the access has written yet, so an earlier lane's value is among the access's own.
bool writes_same_value(const Conflict& conflict) {
  const Access& access = conflict.access;
  if (access.operation != Operation::write || (conflict.other.flags & Stamp::is_update) != 0) return false;
  const int lane = conflict.own.thread % warp_size;
  const int other = conflict.other.thread % warp_size;
  const bool together = is_write(conflict.with) && same_warp(conflict) && other < lane &&
                        (access.lanes & lane_bit[other]) != 0 &&
                        access.offsets[other] == access.offsets[lane];
  if (!together) return access.keeps_value(lane);
  return std::memcmp(access.values + lane * access.size, access.values + other * access.size, access.size) ==
         0;
}

// Whether the reader is likely one of several threads that all wrote the same value.
bool reads_repeated_value(const Conflict& conflict) {
  const auto flag = Stamp::repeated_wide | (same_warp(conflict) ? Stamp::repeated : 0);
  return conflict.access.operation == Operation::read && (conflict.other.flags & flag) != 0;
}

// A read of the flag would be a race of its own.
bool sets_same_flag(const Conflict& conflict, const LaunchHistory& history) {
  return conflict.own.has(Stamp::is_constant) && is_write(conflict.with) &&
         history.in_current(conflict.other) &&
         history.instruction(conflict.other).semantics.purpose == ptx::Purpose::constant &&
         writes_same_value(conflict);
}

Nature nature_of(const Conflict& conflict, const LaunchHistory& history) {
  if (conflict.cause == Cause::early_start) return Nature::early_start;
  if (conflict.cause == Cause::unflushed) return Nature::unflushed;
  if (conflict.cause == Cause::pending_load) return Nature::pending_load;
  if (conflict.cause == Cause::incoherent) return Nature::incoherent;
  if (conflict.cause == Cause::other_proxy) return Nature::other_proxy;
  if (conflict.cause == Cause::other_proxy_flushed) return Nature::other_proxy_flushed;
  if (conflict.cause == Cause::stale_line) return Nature::stale_line;
  if (conflict.cause == Cause::unfenced_lock) return Nature::unfenced_lock;
  if (conflict.cause == Cause::unreleased) return Nature::unreleased;
  if (conflict.cause == Cause::unordered_strong) return Nature::unordered_strong;
  const bool same_block = conflict.own.block == conflict.other.block;
  const bool both_strong =
      conflict.with >= With::strong_read && conflict.access.instruction.semantics.strength != Strength::weak;
  if (both_strong && same_block && !conflict.own.has(Stamp::locked)) return Nature::lockstep;
  if (conflict.cause == Cause::unacquired) return Nature::unacquired;
  if (both_strong) return same_block ? Nature::lockstep : Nature::out_of_scope;
  if (!same_block && sets_same_flag(conflict, history)) return Nature::sets_flag;
  return same_block && (writes_same_value(conflict) || reads_repeated_value(conflict)) ? Nature::repeats_value
                                                                                       : Nature::race;
}

std::string_view describe_other(const Conflict& conflict) {
  if ((conflict.other.flags & Stamp::is_update) != 0) return "an atomic update";
  return is_write(conflict.with) ? "a write" : "a read";
}

std::string_view advice(Nature nature, const Conflict& conflict, bool same_launch) {
  const bool same_block = conflict.own.block == conflict.other.block;
  switch (nature) {
    case Nature::repeats_value:
      return "the value stays the same, yet one thread should write it";
    case Nature::sets_flag:
      return "both store the same constant, which is harmless while no thread reads it; atomicExch would say "
             "so";
    case Nature::stale_line:
      return "the thread has read these 32 bytes before, and may find them in its cache, so put "
             "__threadfence() after the wait";
    case Nature::unfenced_lock:
      return same_block ? "taking a lock orders nothing, so put __threadfence_block() after it"
                        : "taking a lock orders nothing, so put __threadfence() after it";
    case Nature::unreleased:
      if (!same_launch) break;
      return same_block ? "volatile and relaxed atomics order nothing, so put __syncthreads() between the "
                          "two, or __threadfence_block() on both sides of the flag"
                        : "volatile and relaxed atomics order nothing, so put __threadfence() before the "
                          "flag or counter is written, and after it is read";
    case Nature::unordered_strong:
      if (!same_launch) break;
      return same_block ? "volatile and relaxed atomics order nothing, so put __syncthreads() between the two"
                        : "volatile and relaxed atomics order nothing, so order the blocks with "
                          "__threadfence() and a flag, or use two launches";
    case Nature::lockstep:
      return "volatile does not keep lanes in step, so put __syncwarp() between them";
    case Nature::unacquired:
      return "the other thread fences before it signals, but no fence follows the read of that signal";
    case Nature::out_of_scope:
      return ((conflict.own.flags | conflict.other.flags) & Stamp::block_scope) != 0
                 ? "an atomic of block scope is not atomic to other blocks"
                 : "an atomic of cluster scope is not atomic to other clusters, so give it the scope .gpu";
    case Nature::incoherent:
      return "__ldg and const __restrict__ pointers may be read early, or from a cache, so use a plain load "
             "for what this launch writes";
    case Nature::pending_load:
      return "that is a bulk copy, so its block must wait for it with mbarrier.try_wait before it signals";
    case Nature::other_proxy:
    case Nature::other_proxy_flushed:
      return "a bulk copy is in the async proxy, so put fence.proxy.async.global between the two: in the "
             "writer after its write, or in the copy's thread after the barrier";
    case Nature::unflushed:
      return "this launch may start before that one's writes are visible, so call "
             "cudaGridDependencySynchronize() first";
    case Nature::early_start:
      return "this launch may start before that one ends, so call cudaGridDependencySynchronize() first";
    default:
      break;
  }
  if (!same_launch) return "nothing orders their streams";
  if (!same_block && conflict.access.allocation == nullptr)
    return "no barrier of the cluster lies between them";
  if (!same_block) return "no fence and flag order the two blocks";
  return same_warp(conflict) ? "no __syncwarp() or barrier lies between them"
                             : "no barrier lies between them";
}

Place place_of(const Access& access, int lane) {
  const auto offset = static_cast<std::int64_t>(access.offset(lane));
  if (access.allocation != nullptr) return {access.allocation->label.name, offset, access.size};
  const SharedVariable& variable = access.warp.block.shared_variable_at(offset);
  return {variable.name, offset - variable.offset, access.size};
}

bool lies_in(const Site& site, std::initializer_list<std::string_view> paths) {
  return !site.lines.empty() && std::ranges::any_of(paths, [&](std::string_view path) {
    return site.lines.front().file.find(path) != std::string::npos;
  });
}

// NVIDIA's libraries may rely on what their compiler and cards do. Cooperative groups order lanes by shuffles
// where they touch only memory of their own, and a warning about any of them is nothing that a user can mend.
bool is_librarys_own(const Finding& finding, Nature nature, const Program& program) {
  const auto both_in = [&](std::initializer_list<std::string_view> paths) {
    return lies_in(finding.site, paths) && lies_in(*finding.related, paths);
  };
  if (program.reserved_slot != 0 && finding.place->buffer == program.shared[program.reserved_slot].name)
    return true;
  if (both_in({"/cooperative_groups.h", "/cooperative_groups/details/reduce.h",
               "/cooperative_groups/details/scan.h"}))
    return true;
  return (nature < Nature::race || nature >= Nature::incoherent) &&
         both_in({"/cub/", "/thrust/", "/cooperative_groups"});
}

}  // namespace

void RaceReports::add(const Conflict& conflict) {
  const Access& access = conflict.access;
  const Nature nature = nature_of(conflict, history_);
  // In CUTLASS each lane of a warp starts the same bulk store.
  if (nature == Nature::repeats_value && access.instruction.semantics.asynchronous && same_warp(conflict))
    return;
  const bool in_triton = is_triton(access.warp.program.kernel()) && history_.in_current(conflict.other);
  if (in_triton && (nature == Nature::repeats_value ||
                    (nature == Nature::race && triton_.is_harmless(conflict, history_))))
    return;
  const auto [first, second] =
      std::minmax(access.instruction.location, history_.instruction(conflict.other).location);
  if (!reported_.emplace(&access.warp.program, first, second, static_cast<int>(nature)).second) return;

  const int lane = conflict.own.thread % warp_size;
  const bool same_launch = history_.in_current(conflict.other);
  const Place place = place_of(access, lane);
  const std::string_view whose = !same_launch                                   ? "another launch"
                                 : conflict.own.block != conflict.other.block   ? "another block"
                                 : conflict.own.thread == conflict.other.thread ? "the same thread"
                                 : same_warp(conflict)                          ? "another lane of the warp"
                                                                                : "another warp";
  const bool after_bulk_store =
      history_.instruction(conflict.other).semantics.asynchronous
          ? is_write(conflict.with)
          : access.instruction.semantics.asynchronous && access.operation != Operation::read;
  const Finding finding{
      .kind = Kind::race,
      .severity = nature < Nature::race ? Severity::warning : Severity::fault,
      .message =
          fmt::format("{} at byte {} of {}{} races with {} by {}: {}", name(access.operation), place.offset,
                      place.buffer, access.allocation == nullptr ? " (shared memory)" : "",
                      describe_other(conflict), whose,
                      in_triton ? advice_for_triton(conflict) : advice(nature, conflict, same_launch)) +
          (after_bulk_store && same_launch ? ". A bulk store is complete only after cp.async.bulk.wait_group"
                                           : ""),
      .variant = place.buffer,
      .site = access.warp.site(access.instruction, lane),
      .place = place,
      .related = history_.site(conflict.other)};
  if (!is_librarys_own(finding, nature, access.warp.program)) access.warp.launch.report(finding);
}

}  // namespace warpcheck::executor

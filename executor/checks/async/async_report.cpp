#include "executor/checks/async/async_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "executor/machine/access/region.h"
#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/triton_symbol.h"

namespace warpcheck::executor {
namespace {

using Queue = Ticket::Kind;

Site site_of(const SharedUse& use) { return use.warp->site(*use.instruction, use.lane(), 0); }

// "wgmma's read".
std::string subject(const SharedUse& use) {
  const char* whose = !use.queue                                   ? ""
                      : use.queue == Queue::product                ? "wgmma's "
                      : use.instruction->semantics.crosses_proxies ? "asynchronous "
                                                                   : "bulk copy's ";
  return fmt::format("{}{}", whose, name(use.operation));
}

std::string with_article(const std::string& noun) { return (noun.starts_with('a') ? "an " : "a ") + noun; }

// Which of the two ran first here says little, so where a copy writes, the advice covers both orders.
std::string_view advice(const SharedUse& later, const SharedUse& earlier, const Block& owner) {
  if (earlier.queue == Queue::bulk_group || (later.queue == Queue::bulk_group && !earlier.queue)) {
    return "a barrier must lie between the writes of a copy's source and the copy; and before the source is "
           "reused, its thread must run cp.async.bulk.commit_group, a cp.async.bulk.wait_group.read that "
           "leaves only later groups pending, and then a barrier";
  }
  const bool refills = later.queue == Queue::phase && later.writes() && earlier.queue;
  if (refills && &owner != &later.warp->block) {
    return "a stage may be filled again only after the readers in each block that the copy writes have "
           "finished, they arrive at a barrier in the writer's block, and the writer waits for that";
  }
  if (refills && earlier.queue == Queue::phase && earlier.writes()) {
    return "a stage may be filled again only after its readers have waited for the earlier copy, they arrive "
           "at a barrier, and the writer waits for that with mbarrier.try_wait; and expect_tx must count "
           "each copy's bytes";
  }
  if (earlier.queue == Queue::phase && earlier.writes()) {
    return "an mbarrier.try_wait for the copy's phase must come first, and expect_tx must count the copy's "
           "bytes";
  }
  if (earlier.queue == Queue::phase)
    return "its source may be reused only after the target's wait for it, and a barrier of the cluster";
  if (earlier.queue == Queue::product) {
    return "a stage may be filled again only after wgmma.wait_group covers its readers, they arrive at a "
           "barrier, and the writer waits for that; or else the wgmma lacks a wait for this write";
  }
  if (later.queue == Queue::phase && later.writes()) {
    return "the copy must wait for a barrier at which the other thread arrives afterwards, or else that "
           "thread must first wait for the copy with mbarrier.try_wait";
  }
  return "no barrier lies between them";
}

Finding about_bytes(const SharedUse& later, const SharedUse& earlier, const Block& owner,
                    std::uint32_t offset, const std::string& rest) {
  const SharedVariable& variable = owner.shared_variable_at(offset);
  const Place place{variable.name, offset - variable.offset, 1};
  return {.kind = Kind::race,
          .message = fmt::format("{} at byte {} of {} (shared memory{}) {}", subject(later), place.offset,
                                 place.buffer, &owner == &later.warp->block ? "" : " of another block", rest),
          .variant = place.buffer,
          .site = site_of(later),
          .place = place,
          .related = site_of(earlier)};
}

Finding about_barrier(const SharedUse& use, const SharedUse& other, const char* variant,
                      const char* message) {
  return {.kind = Kind::race,
          .message = message,
          .variant = variant,
          .site = site_of(use),
          .related = site_of(other)};
}

}  // namespace

AsyncReports::Key AsyncReports::key_of(Cause cause, const SharedUse& use, const SharedUse& other) {
  const auto [first, second] = std::minmax(use.instruction->location, other.instruction->location);
  return {&use.warp->program, first, second, cause};
}

// One copy races with each store of an unrolled loop, and they have one cure.
AsyncReports::Key AsyncReports::key_of_race(Cause cause, const SharedUse& later, const SharedUse& earlier) {
  return key_of(cause, later.queue ? later : earlier, earlier.queue ? earlier : later);
}

bool AsyncReports::is_new(Cause cause, const SharedUse& use, const SharedUse& other) {
  return reported_.insert(key_of(cause, use, other)).second;
}

void AsyncReports::flush(const Launch& launch) {
  for (const auto& [race, finding] : std::exchange(held_back_, {})) {
    if (!reported_.contains(race)) launch.report(finding);
  }
  if (cause_of_hang_ && launch.failure == Failure::timeout) launch.report(*cause_of_hang_);
  cause_of_hang_.reset();
}

void AsyncReports::unordered(const SharedUse& later, const SharedUse& earlier, const Block& owner,
                             std::uint32_t offset) {
  if (!reported_.insert(key_of_race(Cause::unordered, later, earlier)).second) return;
  owner.launch.report(about_bytes(
      later, earlier, owner, offset,
      fmt::format("races with {}: {}", with_article(subject(earlier)), advice(later, earlier, owner))));
}

void AsyncReports::lanes_apart(const SharedUse& later, const SharedUse& earlier, const Block& owner,
                               std::uint32_t offset) {
  if (!reported_.insert(key_of_race(Cause::lanes_apart, later, earlier)).second) return;
  const char* cure =
      earlier.queue
          ? ": only another lane of the warp has waited for that, so put __syncwarp() after its wait"
      : earlier.warp == later.warp ? " by another lane of the warp: put __syncwarp() between them"
                                   : ": only another lane of that warp has arrived at a barrier since, so "
                                     "put __syncwarp() before its arrival";
  held_back_.emplace(key_of_race(Cause::unordered, later, earlier),
                     about_bytes(later, earlier, owner, offset,
                                 fmt::format("races with {}{}", with_article(subject(earlier)), cure)));
}

// Where the later one writes too, CUTLASS and Triton have shipped without the fence. Triton's users cannot
// add one.
void AsyncReports::unfenced(const SharedUse& later, const SharedUse& write, const Block& owner,
                            std::uint32_t offset) {
  const bool overwrites = later.operation == Operation::write;
  if ((overwrites && is_triton(later.warp->program.kernel())) || !is_new(Cause::unfenced, later, later))
    return;
  Finding finding =
      about_bytes(later, write, owner, offset,
                  fmt::format("is in the async proxy, and may {} an earlier write: each thread that writes "
                              "must run fence.proxy.async after its write, before the barrier",
                              overwrites ? "overtake" : "not see"));
  finding.variant += " proxy";
  if (overwrites) finding.severity = Severity::warning;
  owner.launch.report(finding);
}

void AsyncReports::before_init(const SharedUse& use, const SharedUse& init, const Block& owner) {
  if (!is_new(Cause::before_init, use, init)) return;
  owner.launch.report(
      {.kind = Kind::race,
       .message = fmt::format(
           "this use of an mbarrier races with its mbarrier.init: {} must lie between them",
           &owner == &use.warp->block ? "a barrier"
                                      : "barrier.cluster, after fence.mbarrier_init if it is relaxed,"),
       .variant = "mbarrier.init",
       .site = site_of(use),
       .related = site_of(init)});
}

// Tiles that overlap at a matrix's edge store the same values twice.
void AsyncReports::under_store(const SharedUse& use, const SharedUse& store, const Allocation& allocation,
                               std::uint64_t offset) {
  if (!is_new(Cause::under_store, use, store)) return;
  const bool stores_again = use.queue && use.operation == store.operation;
  const Place place{allocation.label.name, static_cast<std::int64_t>(offset), 1};
  use.warp->launch.report(
      {.kind = Kind::race,
       .severity = stores_again ? Severity::warning : Severity::fault,
       .message = fmt::format("{} at byte {} of {} races with a bulk store: its thread must first run "
                              "cp.async.bulk.commit_group and cp.async.bulk.wait_group{}",
                              subject(use), place.offset, place.buffer,
                              use.warp != store.warp     ? ", and then a barrier"
                              : use.lanes != store.lanes ? ", and then __syncwarp()"
                                                         : ""),
       .variant = place.buffer,
       .site = site_of(use),
       .place = place,
       .related = site_of(store)});
}

void AsyncReports::under_load(const SharedUse& write, const SharedUse& load, const Allocation& allocation,
                              std::uint64_t offset) {
  if (!is_new(Cause::under_load, load, load)) return;
  const Place place{allocation.label.name, static_cast<std::int64_t>(offset), 1};
  write.warp->launch.report(
      {.kind = Kind::race,
       .message = fmt::format("{} at byte {} of {} races with a bulk copy's read: an mbarrier.try_wait for "
                              "the copy's phase must come first, in this thread or before a barrier",
                              subject(write), place.offset, place.buffer),
       .variant = place.buffer,
       .site = site_of(write),
       .place = place,
       .related = site_of(load)});
}

void AsyncReports::after_end(const SharedUse& use, const SharedUse& end) {
  if (!is_new(Cause::after_end, use, end)) return;
  end.warp->launch.report(
      about_barrier(end, use, "mbarrier.inval",
                    "this resets an mbarrier that another thread may still use: a barrier must come before "
                    "mbarrier.inval, and before another mbarrier.init"));
}

void AsyncReports::skipped_phase(const SharedUse& wait, const SharedUse& arrival) {
  if (!is_new(Cause::skipped_phase, wait, wait)) return;
  wait.warp->launch.report(
      about_barrier(wait, arrival, "mbarrier parity",
                    "this wait may pass two phases early, as the phase before its own may still be under "
                    "way: wait for that phase too, or for a thread that has"));
}

void AsyncReports::missed_phase(const SharedUse& wait, const SharedUse& arrival, Severity severity) {
  if (!is_new(severity == Severity::fault ? Cause::missed_phase : Cause::missed_phase_idly, wait, wait))
    return;
  Finding finding = about_barrier(
      wait, arrival, "mbarrier overtaken",
      "this wait may miss its phase and hang, as the next phase can end before the warp gets here: the "
      "thread that ends it must first wait for an mbarrier.arrive or a barrier that follows this wait");
  finding.severity = severity;
  wait.warp->launch.report(finding);
}

void AsyncReports::late_bytes(const SharedUse& expectation, const SharedUse& arrival) {
  if (!is_new(Cause::late_bytes, expectation, expectation)) return;
  expectation.warp->launch.report(
      about_barrier(expectation, arrival, "mbarrier bytes",
                    "the phase may end before these bytes are expected: this thread's mbarrier.arrive must "
                    "come after its expect_tx or cuda::memcpy_async, and mbarrier.init must count it"));
}

void AsyncReports::first_parity(const SharedUse& wait, const SharedUse& read) {
  if (cause_of_hang_) return;
  cause_of_hang_ =
      about_barrier(wait, read, "mbarrier first parity",
                    "this wait passes before any phase has ended, and its warp then reads shared memory that "
                    "nothing has written: a wait for the first phase takes the parity 0");
}

void AsyncReports::before_start(const SharedUse& use) {
  if (!is_new(Cause::before_start, use, use)) return;
  use.warp->launch.report({.kind = Kind::race,
                           .message = "this touches the shared memory of a block that may not have started: "
                                      "barrier.cluster must come first",
                           .variant = "unstarted block",
                           .site = site_of(use)});
}

// An H200 keeps a block's shared memory until the block's own copies have ended. It fails the launch
// at any use by another block, an arrival at an mbarrier too.
void AsyncReports::after_exit(const SharedUse& use, const Block& owner) {
  if (!is_new(Cause::after_exit, use, use)) return;
  const bool own = &use.warp->block == &owner;
  const char* wait = use.queue == Queue::bulk_group ? "cp.async.bulk.wait_group.read"
                     : use.writes()                 ? "mbarrier.try_wait"
                                                    : "barrier.cluster";
  owner.launch.report(
      {.kind = Kind::race,
       .severity = own ? Severity::warning : Severity::fault,
       .message =
           own ? fmt::format(
                     "the block may exit while this copy still uses its shared memory: wait with {} first",
                     wait)
               : "this touches the shared memory of a block that may have exited: that block must wait for "
                 "it, at barrier.cluster or at an mbarrier, before it exits",
       .variant = "exited block",
       .site = site_of(use),
       .related = owner.last_exit()});
}

}  // namespace warpcheck::executor

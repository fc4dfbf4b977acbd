#include "executor/checks/in_flight.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "executor/machine/warp.h"

namespace warpcheck::executor {
namespace {

// Past these, more go unwatched.
constexpr std::size_t most_holds = 64;
constexpr std::size_t most_ranges = 1 << 16;

void add_range(std::map<std::uint64_t, std::uint64_t>& ranges, std::uint64_t start, std::uint64_t end) {
  auto next = ranges.upper_bound(start);
  const bool extends = next != ranges.begin() && std::prev(next)->second >= start;
  if (!extends && ranges.size() == most_ranges) return;
  std::uint64_t& own_end = extends ? std::prev(next)->second : ranges.emplace_hint(next, start, end)->second;
  own_end = std::max(own_end, end);
  for (; next != ranges.end() && next->first <= own_end; next = ranges.erase(next)) {
    own_end = std::max(own_end, next->second);
  }
}

void set_access(Address start, Address end, int access) {
  mprotect(reinterpret_cast<void*>(start), end - start, access);
}

}  // namespace

void InFlight::touch(const Work& work, const Allocation& allocation, ByteRange range, bool writes) {
  if (!machine_.options.whole_program || !allocation.on_host() || excluded_.contains(allocation.serial))
    return;
  static const auto page = static_cast<std::uint64_t>(getpagesize());
  const std::uint64_t end = range.offset + range.size;
  const bool small = allocation.size <= 4 * page;
  const Hold hold{work,
                  timeline_.current(),
                  allocation.serial,
                  allocation.address + (range.offset + (small ? 0 : page - 1)) / page * page,
                  allocation.address + (end + (small || end == allocation.size ? page - 1 : 0)) / page * page,
                  range,
                  writes};
  if (hold.start >= hold.end) return;
  std::erase_if(holds_, [&](const Hold& old) {
    return old.epoch.stream == hold.epoch.stream && old.start == hold.start &&
           old.range.offset == range.offset && old.range.size == range.size && old.writes == writes;
  });
  if (holds_.size() < most_holds) holds_.push_back(hold);
}

void InFlight::on_access(const Access& access) {
  if (!access.allocation->on_host()) return;
  const bool writes = access.operation != Operation::read;
  signals_host_ |= writes && access.instruction.semantics.strength != Strength::weak &&
                   (access.warp.program.synchronises || access.operation == Operation::write);
  if (access.instruction.semantics.strength != Strength::weak) return;
  Ranges& ranges = touched_[{access.allocation->serial, writes}];
  access.for_each_range([&](std::uint64_t first, std::uint64_t end) { add_range(ranges, first, end); });
}

// A fence and a flag in host memory may tell the host all that a synchronisation would.
void InFlight::on_launch_end(Launch& launch) {
  const Work work{"the launch of " + launch.program.name, launch_trace_};
  for (const auto& [key, ranges] : std::exchange(touched_, {})) {
    const Allocation& allocation = *machine_.memory.with_serial(key.first);
    for (const auto& [start, end] : ranges) touch(work, allocation, {start, end - start}, key.second);
  }
  if (std::exchange(signals_host_, false)) forget();
}

void InFlight::protect() {
  std::erase_if(holds_, [&](const Hold& hold) {
    return timeline_.known_to_host(hold.epoch) || machine_.memory.with_serial(hold.serial) == nullptr;
  });
  for (const bool writes : {false, true}) {
    for (const Hold& hold : holds_) {
      if (hold.writes == writes) set_access(hold.start, hold.end, writes ? PROT_NONE : PROT_READ);
    }
  }
}

void InFlight::unprotect() {
  for (const Hold& hold : holds_) set_access(hold.start, hold.end, PROT_READ | PROT_WRITE);
}

bool InFlight::absorb_fault(Address address) {
  const Allocation* allocation = machine_.memory.find(address);
  if (allocation == nullptr || !allocation->on_host() || !allocation->storage ||
      excluded_.contains(allocation->serial) || address - allocation->address >= allocation->size) {
    return false;
  }
  const Hold* found = nullptr;
  bool unreadable = false;
  for (const Hold& hold : holds_) {
    if (address < hold.start || hold.end <= address) continue;
    unreadable |= hold.writes;
    const bool holds_byte = address - allocation->address - hold.range.offset < hold.range.size;
    if (holds_byte && (found == nullptr || hold.writes)) found = &hold;
  }
  // It is beside what the work touches, or may be a read of what that only reads; or another thread has
  // synchronised since. The page goes unwatched until the next call.
  if (found == nullptr || found->writes != unreadable) {
    const Address page = address / getpagesize() * getpagesize();
    set_access(page, page + 1, PROT_READ | PROT_WRITE);
    return true;
  }
  machine_.listener->on_finding(
      {.kind = Kind::stream,
       .message = fmt::format("host code {} {} while {} may still {} it: synchronise first",
                              found->writes ? "uses" : "writes", describe(*allocation), found->work.who,
                              found->writes ? "write" : "read"),
       .variant = "in flight",
       .site = HostTrace::here().site(),
       .place = Place{allocation->label.name, static_cast<std::int64_t>(address - allocation->address), 1},
       .related = found->work.trace.site()});
  std::erase_if(holds_, [&](const Hold& hold) {
    if (hold.serial == allocation->serial) set_access(hold.start, hold.end, PROT_READ | PROT_WRITE);
    return hold.serial == allocation->serial;
  });
  return true;
}

}  // namespace warpcheck::executor

// Finds host code that touches pinned or managed memory while work on it may still be running.
//
// Between calls of the API such pages are protected. A system call fails on them, so a page of a
// buffer large enough for direct I/O is protected only if the work touches all of it.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "executor/checks/stream_order.h"

namespace warpcheck::executor {

class InFlight final : public Observer {
 public:
  InFlight(Machine& machine, const Timeline& timeline, const HostTrace& launch_trace)
      : machine_(machine), timeline_(timeline), launch_trace_(launch_trace) {}

  // For memory whose pages the program's other data may share.
  void exclude(const Allocation& allocation) { excluded_.insert(allocation.serial); }
  // The timeline's current work reads or writes each byte of `range`.
  void touch(const Work& work, const Allocation& allocation, ByteRange range, bool writes);
  // The host may have learnt of any work's end, as from a callback.
  void forget() { holds_.clear(); }

  // These two bracket the host's own code.
  void protect();
  void unprotect();
  // Whether the fault is due to that. If so it is reported, and the access can be tried again.
  bool absorb_fault(Address address);

  [[nodiscard]] std::uint32_t watches(const Launch&) const override { return traffic::global; }
  void on_access(const Access& access) override;
  void on_launch_end(Launch& launch) override;

 private:
  struct Hold {
    Work work;
    Epoch epoch;
    std::uint64_t serial;
    Address start;  // Both are multiples of the page size.
    Address end;
    ByteRange range;
    bool writes;
  };

  using Ranges = std::map<std::uint64_t, std::uint64_t>;  // Ends by starts, with gaps between them.

  Machine& machine_;
  const Timeline& timeline_;
  const HostTrace& launch_trace_;
  std::set<std::uint64_t> excluded_;
  std::vector<Hold> holds_;
  // Of the current launch, by serial and whether they are written.
  std::map<std::pair<std::uint64_t, bool>, Ranges> touched_;
  bool signals_host_ = false;
};

}  // namespace warpcheck::executor

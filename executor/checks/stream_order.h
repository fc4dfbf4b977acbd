// Finds work on different streams that touches the same bytes in no order. Two launches are left to the race
// check, which knows their bytes exactly.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "executor/checks/host_trace.h"
#include "executor/checks/timeline.h"
#include "executor/machine/launch.h"

namespace warpcheck::executor {

struct Work {
  std::string who;  // Reads as a subject: "cudaMemsetAsync", "the caller".
  HostTrace trace;
  bool users = true;  // Else the harness's, at which no finding points.
};

class StreamOrder final : public Observer {
 public:
  StreamOrder(Machine& machine, const Timeline& timeline) : machine_(machine), timeline_(timeline) {}

  // The timeline's current work reads or writes each byte of `range`.
  void touch(const Work& work, const Allocation& allocation, ByteRange range, bool writes);
  void forget(const Allocation& allocation) { touches_.erase(allocation.serial); }

  void on_idle() override { touches_.clear(); }
  [[nodiscard]] std::uint32_t watches(const Launch&) const override { return traffic::global; }
  [[nodiscard]] bool needs_each_read(const Launch&, const Allocation&) const override { return false; }
  void on_access(const Access& access) override;
  void on_launch_end(Launch& launch) override;

  HostTrace launch_trace;  // Of the launch that runs, or ran last.

 private:
  struct Touch {
    Work work;
    Epoch epoch;
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    bool writes = false;
    bool by_launch = false;  // Then only the first and the last byte are surely touched.
  };

  struct Hull {
    std::uint64_t serial;
    bool writes;
    std::uint64_t low;
    std::uint64_t high;
  };

  void add(const Allocation& allocation, Touch touch);
  void report(const Allocation& allocation, const Touch& earlier, const Touch& later) const;

  Machine& machine_;
  const Timeline& timeline_;
  std::map<std::uint64_t, std::vector<Touch>> touches_;  // By the allocation's serial.
  std::vector<Hull> hulls_;
};

}  // namespace warpcheck::executor

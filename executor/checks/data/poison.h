// Finds values that were computed from uninitialised data and stored, once they count as a program's output.
#pragma once

#include <map>

#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {

class PoisonedStores final : public Observer {
 public:
  explicit PoisonedStores(Machine& machine) : machine_(machine) {}

  void on_call() override {
    stores_.clear();
    copies_.clear();
  }
  [[nodiscard]] std::uint32_t watches(const Launch&) const override {
    return traffic::scratch_reads | traffic::global_writes;
  }
  [[nodiscard]] bool needs_each_read(const Launch&, const Allocation& allocation) const override {
    return stores_.contains(allocation.serial);
  }
  void on_access(const Access& access) override;
  void on_launch_end(Launch& launch) override;

  // The host receives such a value from the allocation, by the copy at `site`.
  void on_reached_host(const Allocation& allocation, const Site& site);
  // The host receives bytes of `range` that are only copies of uninitialised data.
  void on_copies_reached_host(const Allocation& allocation, ByteRange range);
  // For a whole program, a buffer that is written and never read again was the output.
  void on_abandoned(const Allocation& allocation);
  [[nodiscard]] std::optional<Site> store_into(const Allocation& allocation) const;

 private:
  struct Store {
    std::uint64_t offset = 0;
    Site site;
    std::optional<Site> origin;
    bool read_since = false;
    bool reported = false;
  };

  void note_copy(const Access& access);
  void report(const Allocation& allocation, Store& store);

  Machine& machine_;
  std::map<std::uint64_t, Store> stores_;  // One for each allocation, by its serial.
  std::map<std::uint64_t, Store> copies_;
};

}  // namespace warpcheck::executor

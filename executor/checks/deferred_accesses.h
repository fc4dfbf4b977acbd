// The accesses to shared memory since a block's last barrier that have not been stamped. Between two barriers
// most kernels write each byte of one part once and only read another, and then no stamp is ever needed.
#pragma once

#include <array>
#include <vector>

#include "executor/checks/shadow.h"
#include "executor/machine/hardware.h"
#include "executor/machine/observer.h"

namespace warpcheck::executor {

class DeferredAccesses {
 public:
  struct Entry {
    Entry(const Stamp& stamp, const Access& access)
        : stamp(stamp), lanes(access.lanes), size(access.size), offsets(access.offsets) {}

    Stamp stamp;  // Of the warp's first thread.
    Mask lanes;
    std::uint32_t size;
    PerLane<std::uint32_t> offsets;
  };

  // For a weak access. False if it may conflict with another since the barrier, and must be checked.
  bool defer(const Access& access, const Stamp& stamp) {
    if (access.operation == Operation::read) {
      if (written_.meets(access) || reads_.size() == most_entries) return false;
      read_.add(access);
      reads_.emplace_back(stamp, access);
      return true;
    }
    if (read_.meets(access) || writes_.size() == most_entries || !claim(access)) return false;
    written_.add(access);
    writes_.emplace_back(stamp, access);
    return true;
  }

  // Notes an access that is about to be checked. Those that it may conflict with go to record(entry, writes).
  template <class Record>
  void before(const Access& access, Record record) {
    const auto flush = [&](std::vector<Entry>& entries, bool writes) {
      for (const Entry& entry : entries) record(entry, writes);
      entries.clear();
    };
    if (written_.meets(access)) flush(writes_, true);
    if (access.operation == Operation::read) return read_.add(access);
    if (read_.meets(access)) flush(reads_, false);
    claim(access);
    written_.add(access);
  }

  void clear();

 private:
  static constexpr std::size_t most_entries = 8192;
  static constexpr std::uint32_t granule = 64;
  static constexpr std::uint32_t granules = hardware::shared_per_multiprocessor / granule;

  // A bit for each granule between the first and the last byte of an access.
  class Hulls {
   public:
    void add(const Access& access) {
      for_words(access, [&](std::uint32_t word, std::uint64_t bits) { words[word] |= bits; });
    }
    [[nodiscard]] bool meets(const Access& access) const {
      std::uint64_t common = 0;
      for_words(access, [&](std::uint32_t word, std::uint64_t bits) { common |= words[word] & bits; });
      return common != 0;
    }

    std::array<std::uint64_t, granules / 64> words{};

   private:
    template <class Visit>
    static void for_words(const Access& access, Visit visit) {
      const std::uint32_t first = access.low / granule;
      const std::uint32_t last = (access.high - 1) / granule;
      std::uint64_t bits = UINT64_MAX << first % 64;
      for (std::uint32_t word = first / 64; word < last / 64; ++word, bits = UINT64_MAX) visit(word, bits);
      visit(last / 64, bits & UINT64_MAX >> (63 - last % 64));
    }
  };

  // Marks the bytes of a write. False if one was written already, or is by two lanes.
  bool claim(const Access& access);

  std::vector<Entry> reads_;
  std::vector<Entry> writes_;
  Hulls read_;
  Hulls written_;
  std::array<std::uint64_t, granules> written_bytes_{};  // A bit for each; zero outside `written_`.
};

}  // namespace warpcheck::executor

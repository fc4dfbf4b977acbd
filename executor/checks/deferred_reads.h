// Reads of shared memory since a block's last barrier that have not been stamped. Between two barriers most
// kernels write one part and read another, and then the stamps are never needed.
#pragma once

#include <array>
#include <vector>

#include "executor/checks/shadow.h"
#include "executor/machine/hardware.h"
#include "executor/machine/observer.h"

namespace warpcheck::executor {

class DeferredReads {
 public:
  struct Read {
    Stamp stamp;  // Of the warp's first thread.
    Mask lanes;
    std::uint32_t size;
    PerLane<std::uint32_t> offsets;
  };

  // False if the read may touch what was written since the barrier, and must be checked.
  bool defer(const Access& access, const Stamp& stamp) {
    if (written_.meets(access) || reads_.size() == most_reads) return false;
    read_.add(access);
    reads_.push_back({stamp, access.lanes, access.size, access.offsets});
    return true;
  }

  // Notes a write. Each read that it may touch is first passed to record(read).
  template <class Record>
  void write(const Access& access, Record record) {
    written_.add(access);
    if (!read_.meets(access)) return;
    for (const Read& read : reads_) record(read);
    reads_.clear();
    read_.clear();
  }

  void clear() {
    reads_.clear();
    read_.clear();
    written_.clear();
  }

 private:
  static constexpr std::size_t most_reads = 8192;

  // A bit for every 64 bytes.
  class Granules {
   public:
    void add(const Access& access) {
      for_words(access, [&](std::uint32_t word, std::uint64_t bits) { words_[word] |= bits; });
    }
    [[nodiscard]] bool meets(const Access& access) const {
      std::uint64_t common = 0;
      for_words(access, [&](std::uint32_t word, std::uint64_t bits) { common |= words_[word] & bits; });
      return common != 0;
    }
    void clear() { words_.fill(0); }

   private:
    template <class Visit>
    static void for_words(const Access& access, Visit visit) {
      const std::uint32_t first = access.low / 64;
      const std::uint32_t last = (access.high - 1) / 64;
      std::uint64_t bits = UINT64_MAX << first % 64;
      for (std::uint32_t word = first / 64; word < last / 64; ++word, bits = UINT64_MAX) visit(word, bits);
      visit(last / 64, bits & UINT64_MAX >> (63 - last % 64));
    }

    std::array<std::uint64_t, hardware::shared_per_multiprocessor / 64 / 64> words_{};
  };

  std::vector<Read> reads_;
  Granules read_;
  Granules written_;
};

}  // namespace warpcheck::executor

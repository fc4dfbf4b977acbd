// The latest uses of each part of a block's shared memory.
//
// A tile's bytes mostly have the same uses. So each 16 bytes hold only the number of a list, and an access
// works out what becomes of a list once, however many bytes share it.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "executor/machine/observer.h"

namespace warpcheck::executor {

// The bytes of each lane of a plain access.
struct LaneBytes {
  PerLane<std::uint32_t> offsets;
  std::uint32_t size;
};

struct SharedUse {
  [[nodiscard]] bool writes() const { return operation != Operation::read; }
  [[nodiscard]] int lane() const { return first_lane(lanes); }

  // It precedes whatever has a later time than this for its `agent`: a warp, or a queue of asynchronous
  // operations.
  std::uint32_t agent = 0;
  std::uint32_t time = 0;
  const Warp* warp = nullptr;
  const Instruction* instruction = nullptr;
  Mask lanes = 0;
  std::shared_ptr<const LaneBytes> lane_bytes;  // Null unless several lanes touch shared memory.
  Operation operation = Operation::read;
  std::optional<Ticket::Kind> queue;  // If it is asynchronous.
  std::uint16_t bytes = 0;            // A bit for each of the 16.
};

// A use, and the first of its bytes that another touches.
struct Overlap {
  SharedUse use;
  std::uint32_t offset;
};

// That of one of `lanes`, if any of them touches the ranges. The whole use does so at `offset`.
std::optional<Overlap> overlap_of(const SharedUse& use, Mask lanes, std::span<const SharedRange> ranges,
                                  std::uint32_t offset);

class UseMap {
 public:
  explicit UseMap(std::size_t size) : lists_of_((size + granule - 1) / granule), lists_(1) {
    lists_[0].holders = lists_of_.size() + 1;
  }

  // Adds the use to each range, after check(earlier use, offset) for those that it meets there.
  template <class Check>
  void add(std::span<const SharedRange> ranges, const SharedUse& use, const Check& check) {
    memos_ = {};
    for (const SharedRange& range : ranges) {
      const std::uint32_t end = range.offset + range.size;
      for (std::uint32_t at = range.offset; at < end; at = (at | (granule - 1)) + 1) {
        const auto bytes =
            static_cast<std::uint16_t>(((1U << std::min(end - at, granule)) - 1) << at % granule);
        std::uint32_t& list = lists_of_[at / granule];
        Memo& memo = memos_[(list + at % granule) % memos_.size()];
        if (memo.before != list || memo.bytes != bytes) [[unlikely]] {
          for (const SharedUse& earlier : lists_[list].uses) {
            if ((earlier.bytes & bytes) != 0)
              check(earlier, at / granule * granule + std::countr_zero<unsigned>(earlier.bytes & bytes));
          }
          memo = {list, extended(list, use, bytes), bytes};
        }
        if (memo.after == list) continue;
        ++lists_[memo.after].holders;
        if (--lists_[list].holders == 0) emptied_.push_back(list);
        list = memo.after;
      }
    }
    recycle();
  }

 private:
  static constexpr std::uint32_t granule = 16;

  struct List {
    std::vector<SharedUse> uses;
    std::uint32_t holders = 0;
  };

  struct Memo {
    std::uint32_t before = 0;
    std::uint32_t after = 0;
    std::uint16_t bytes = 0;
  };

  // The number of a list with the use added, and without what that stands for.
  std::uint32_t extended(std::uint32_t list, SharedUse use, std::uint16_t bytes);
  void recycle();

  std::vector<std::uint32_t> lists_of_;  // By granule.
  std::vector<List> lists_;
  std::vector<std::uint32_t> unused_;
  std::vector<std::uint32_t> emptied_;  // By this access, whose memos may still name them.
  std::array<Memo, 17> memos_{};
};

}  // namespace warpcheck::executor

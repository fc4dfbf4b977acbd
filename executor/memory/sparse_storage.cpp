// Storage that holds the pages written to it, over a background that is computed.
#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <unordered_map>

#include "executor/memory/storage.h"

namespace warpcheck::executor {
namespace {

// Small, because a block that walks down a column of a large matrix touches one page for each element.
constexpr std::uint64_t page_size = 256;

struct Page {
  std::array<std::byte, page_size> data;
  std::array<ByteState, page_size> states;
};

// The background from its key in the map up to the next key.
struct Segment {
  std::shared_ptr<const Source> source;
  std::uint64_t origin = 0;  // The offset at which the source's byte 0 lies.
  std::optional<ByteState> state;
};

class SparseStorage final : public Storage {
 public:
  SparseStorage(std::uint64_t size, Source background) : size_(size) {
    segments_[0] = {std::make_shared<const Source>(std::move(background)), 0, {}};
  }

  void read(std::uint64_t offset, std::span<std::byte> data, std::span<ByteState> states) const override {
    if (pages_.empty()) return read_background(offset, data, states);
    for_each_page({offset, data.size()}, [&](std::uint64_t index, std::uint64_t at, std::uint64_t count) {
      const std::uint64_t done = index * page_size + at - offset;
      const auto page = pages_.find(index);
      if (page == pages_.end()) {
        return read_background(offset + done, data.subspan(done, count), states.subspan(done, count));
      }
      std::copy_n(&page->second.data[at], count, &data[done]);
      std::copy_n(&page->second.states[at], count, &states[done]);
    });
  }

  void write(std::uint64_t offset, std::span<const std::byte> data,
             std::span<const ByteState> states) override {
    for_each_page({offset, data.size()}, [&](std::uint64_t index, std::uint64_t at, std::uint64_t count) {
      const std::uint64_t done = index * page_size + at - offset;
      const auto [entry, added] = pages_.try_emplace(index);
      Page& page = entry->second;
      if (added && !indices_.empty()) indices_.push_back(index);
      if (added && count < page_size) {
        const std::uint64_t length = page_length(index);
        read_background(index * page_size, {page.data.data(), length}, {page.states.data(), length});
      }
      std::copy_n(&data[done], count, &page.data[at]);
      std::copy_n(&states[done], count, &page.states[at]);
    });
  }

  void assign(ByteRange range, Source source) override {
    if (range.size == 0) return;
    for_each_stored(range, [&](std::uint64_t index, Page& page, std::uint64_t at, std::uint64_t count) {
      if (count == page_length(index)) return true;
      source(index * page_size + at - range.offset, {&page.data[at], count}, {&page.states[at], count});
      return false;
    });
    const auto first = split(range.offset);
    segments_.erase(std::next(first), split(range.offset + range.size));
    first->second = {std::make_shared<const Source>(std::move(source)), range.offset, {}};
  }

  void mark(ByteRange range, ByteState state) override {
    if (range.size == 0) return;
    for_each_stored(range, [&](std::uint64_t, Page& page, std::uint64_t at, std::uint64_t count) {
      std::fill_n(&page.states[at], count, state);
      return false;
    });
    const auto last = split(range.offset + range.size);
    for (auto segment = split(range.offset); segment != last; ++segment) segment->second.state = state;
  }

  [[nodiscard]] Source snapshot() const override {
    return [copy = std::make_shared<const SparseStorage>(*this)](
               std::uint64_t offset, std::span<std::byte> data, std::span<ByteState> states) {
      copy->read(offset, data, states);
    };
  }

  [[nodiscard]] std::vector<ByteRange> stored() const override {
    std::vector<ByteRange> ranges;
    for (const std::uint64_t index : indices()) {
      if (ranges.empty() || ranges.back().offset + ranges.back().size != index * page_size) {
        ranges.push_back({index * page_size, 0});
      }
      ranges.back().size += page_length(index);
    }
    return ranges;
  }

  [[nodiscard]] std::uint64_t resident() const override { return pages_.size() * page_size; }

 private:
  [[nodiscard]] std::uint64_t page_length(std::uint64_t index) const {
    return std::min(page_size, size_ - index * page_size);
  }

  // visit(page index, first byte in the page, byte count)
  template <class Visit>
  static void for_each_page(ByteRange range, Visit visit) {
    for (std::uint64_t at = range.offset, end = at + range.size; at < end;) {
      const std::uint64_t count = std::min(page_size - at % page_size, end - at);
      visit(at / page_size, at % page_size, count);
      at += count;
    }
  }

  // Like for_each_page, over the pages that exist. A page is dropped if `visit` returns true.
  template <class Visit>
  void for_each_stored(ByteRange range, Visit visit) {
    const std::size_t before = pages_.size();
    const auto visit_part = [&](std::uint64_t index, std::uint64_t at, std::uint64_t count) {
      const auto page = pages_.find(index);
      if (page != pages_.end() && visit(index, page->second, at, count)) pages_.erase(page);
    };
    if (constexpr std::uint64_t few_pages = 64; range.size <= few_pages * page_size) {
      for_each_page(range, visit_part);
    } else {
      const std::vector<std::uint64_t>& all = indices();
      const std::uint64_t end = range.offset + range.size;
      for (auto index = std::ranges::lower_bound(all, range.offset / page_size);
           index != all.end() && *index * page_size < end; ++index) {
        const std::uint64_t from = std::max(*index * page_size, range.offset);
        visit_part(*index, from % page_size, std::min((*index + 1) * page_size, end) - from);
      }
    }
    if (pages_.size() != before) indices_.clear();
  }

  [[nodiscard]] const std::vector<std::uint64_t>& indices() const {
    if (indices_.empty()) {
      for (const auto& entry : pages_) indices_.push_back(entry.first);
    }
    const auto newer = std::ranges::is_sorted_until(indices_);
    std::sort(newer, indices_.end());
    std::inplace_merge(indices_.begin(), newer, indices_.end());
    return indices_;
  }

  std::map<std::uint64_t, Segment>::iterator split(std::uint64_t offset) {
    return segments_.try_emplace(offset, std::prev(segments_.upper_bound(offset))->second).first;
  }

  void read_background(std::uint64_t offset, std::span<std::byte> data, std::span<ByteState> states) const {
    auto next = segments_.upper_bound(offset);
    for (std::uint64_t done = 0; done < data.size();) {
      const Segment& segment = std::prev(next)->second;
      std::uint64_t count = data.size() - done;
      if (next != segments_.end()) count = std::min(count, (next++)->first - (offset + done));
      (*segment.source)(offset + done - segment.origin, data.subspan(done, count),
                        states.subspan(done, count));
      if (segment.state) std::fill_n(&states[done], count, *segment.state);
      done += count;
    }
  }

  std::uint64_t size_;
  std::map<std::uint64_t, Segment> segments_;
  std::unordered_map<std::uint64_t, Page> pages_;
  mutable std::vector<std::uint64_t> indices_;  // Of all the pages, or empty until they are needed.
};

}  // namespace

std::unique_ptr<Storage> sparse_storage(std::uint64_t size, Source background) {
  return std::make_unique<SparseStorage>(size, std::move(background));
}

}  // namespace warpcheck::executor

// A set of the bytes of one buffer, which may be huge.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

namespace warpcheck::executor {

// visit(word, bits) for the bits from `first` up to `end` of an array of 64-bit words.
template <class Visit>
void for_each_word(std::uint64_t first, std::uint64_t end, Visit visit) {
  const std::uint64_t last = end - 1;
  std::uint64_t bits = UINT64_MAX << first % 64;
  for (std::uint64_t word = first / 64; word < last / 64; ++word, bits = UINT64_MAX) visit(word, bits);
  visit(last / 64, bits & UINT64_MAX >> (63 - last % 64));
}

// Sets those bits, in the words that word(index) refers to. False if one was set already.
template <class Word>
bool claim_bits(std::uint64_t first, std::uint64_t end, Word word) {
  std::uint64_t again = 0;
  for_each_word(first, end, [&](std::uint64_t index, std::uint64_t bits) {
    std::uint64_t& own = word(index);
    again |= own & bits;
    own |= bits;
  });
  return again == 0;
}

class ByteSet {
 public:
  ByteSet() = default;
  ByteSet(const ByteSet&) = delete;
  ByteSet& operator=(const ByteSet&) = delete;

  // Adds the bytes from `first` up to `end`. False if one was there already.
  bool add(std::uint64_t first, std::uint64_t end) {
    return claim_bits(first, end, [&](std::uint64_t index) -> std::uint64_t& { return word(index); });
  }

  bool meets(std::uint64_t first, std::uint64_t end) {
    std::uint64_t common = 0;
    for_each_word(first, end, [&](std::uint64_t index, std::uint64_t bits) { common |= word(index) & bits; });
    return common != 0;
  }

  void clear() {
    pages_.clear();
    recent_number_ = UINT64_MAX;
  }

 private:
  static constexpr std::uint64_t page_words = 64;
  using Page = std::array<std::uint64_t, page_words>;

  std::uint64_t& word(std::uint64_t index) {
    if (index / page_words != recent_number_) {
      recent_ = &pages_[index / page_words];
      recent_number_ = index / page_words;
    }
    return (*recent_)[index % page_words];
  }

  std::unordered_map<std::uint64_t, Page> pages_;
  std::uint64_t recent_number_ = UINT64_MAX;
  Page* recent_ = nullptr;
};

}  // namespace warpcheck::executor

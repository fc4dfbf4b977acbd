// What the libFuzzer targets share: numbers from an input, and a way to fail.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace warpcheck::fuzz {

class Numbers {
 public:
  Numbers(const std::uint8_t* data, std::size_t size) : bytes_(data, size) {}

  // From eight bytes, lowest first, as libFuzzer writes an operand that it saw compared. A number in the
  // range stands for itself.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    const std::uint64_t word = take(8);
    const auto first = static_cast<std::uint64_t>(least);
    return static_cast<std::int64_t>(first + (word - first) % (static_cast<std::uint64_t>(most) - first + 1));
  }

  // The same from one more byte, which makes every magnitude about as likely as any other.
  std::int64_t size_between(std::int64_t least, std::int64_t most) {
    return between(least, std::max(least, most >> take(1) % 64));
  }

  // From one byte.
  int below(int count) { return static_cast<int>(take(1) % count); }

 private:
  std::uint64_t take(std::size_t count) {
    count = std::min(count, bytes_.size());
    std::uint64_t word = 0;
    for (std::size_t k = 0; k < count; ++k) word |= std::uint64_t{bytes_[k]} << 8 * k;
    bytes_ = bytes_.subspan(count);
    return word;
  }

  std::span<const std::uint8_t> bytes_;
};

[[noreturn]] inline void broken(const char* file, int line, const char* property) {
  std::fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
  std::abort();
}

}  // namespace warpcheck::fuzz

// Unlike assert(), it is in every build.
#define REQUIRE(property) ((property) ? void() : ::warpcheck::fuzz::broken(__FILE__, __LINE__, #property))

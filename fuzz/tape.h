// The integers that stand for a case, which libFuzzer mutates and a corpus stores.
//
// A tape is a domain, a variant, a law, the sizes, and then the choices of that domain's generator.
#pragma once

#include <cstdint>
#include <vector>

namespace warpcheck::fuzz {

using Tape = std::vector<std::uint64_t>;

inline constexpr std::size_t domain_entry = 0;
inline constexpr std::size_t variant_entry = 1;
inline constexpr std::size_t law_entry = 2;
inline constexpr std::size_t first_size_entry = 3;
inline constexpr std::size_t longest_tape = 256;

}  // namespace warpcheck::fuzz

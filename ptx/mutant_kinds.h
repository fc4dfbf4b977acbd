// The kinds of fault that can be planted, by the names that reports give them.
#pragma once

#include <array>
#include <string_view>

namespace warpcheck::ptx::mutant_kinds {

inline constexpr std::string_view off_by_one = "off-by-one bound";
inline constexpr std::string_view flipped_comparison = "flipped comparison";
inline constexpr std::string_view dropped_barrier = "dropped barrier";
inline constexpr std::string_view dropped_fence = "dropped fence";
inline constexpr std::string_view dropped_store = "dropped store";
inline constexpr std::string_view swapped_operands = "swapped operands";
inline constexpr std::string_view changed_operator = "changed operator";
inline constexpr std::string_view index_cut = "index cut to 32 bits";
inline constexpr std::string_view changed_constant = "changed constant";
inline constexpr std::string_view lost_atomic = "lost atomic";
inline constexpr std::string_view reduced_precision = "reduced precision";
inline constexpr std::string_view dropped_wait = "dropped wait";
inline constexpr std::string_view dropped_commit = "dropped commit";
inline constexpr std::string_view dropped_arrival = "dropped arrival";
inline constexpr std::string_view shifted_wait = "shifted wait";
inline constexpr std::string_view shifted_arrival = "shifted arrival";

inline constexpr std::array all{off_by_one,       flipped_comparison, dropped_barrier,   dropped_fence,
                                dropped_store,    swapped_operands,   changed_operator,  index_cut,
                                changed_constant, lost_atomic,        reduced_precision, dropped_wait,
                                dropped_commit,   dropped_arrival,    shifted_wait,      shifted_arrival};

}  // namespace warpcheck::ptx::mutant_kinds

// Pairs `first` to `first + count - 1` of torch.triu_indices(n, n): the upper triangle, row by row.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/law_tools.h"
#include "reference/operator.h"
#include "reference/parameters.h"
#include "reference/precise.h"

namespace warpcheck::reference {
namespace {

constexpr Index kLargestN = (Index{1} << 31) - 1;

// The pairs in the rows before row i.
constexpr Index row_start(Index n, Index i) { return i * n - i * (i - 1) / 2; }

constexpr Index pair_count(Index n) { return row_start(n, n); }

Index row_by_search(Index n, Index t) {
  Index row = 0;
  for (Index past = n; past - row > 1;) {
    const Index middle = row + (past - row) / 2;
    (row_start(n, middle) <= t ? row : past) = middle;
  }
  return row;
}

// Counted from the end, the rows have 1, 2, 3, ... pairs.
Index row_by_root(Index n, Index t) {
  const Precise from_end = Precise::integer(pair_count(n) - 1 - t);
  return n - 1 - static_cast<Index>(static_cast<double>(floor((sqrt(8 * from_end + 1) - 1) / 2)));
}

Oracle oracle(const Inputs& in, Tier tier) {
  return [n = in.sizes[0], first = in.sizes[1], tier, i = Index{0}, start = Index{0}](std::size_t output,
                                                                                      Index index) mutable {
    const Index t = first + index;
    if (t < start || t >= start + (n - i)) {
      i = tier == Tier::precise ? row_by_root(n, t) : row_by_search(n, t);
      start = row_start(n, i);
    }
    return Expected::exactly(static_cast<double>(output == 0 ? i : i + t - start));
  };
}

std::optional<std::string> reject(const Sizes& sizes) {
  const Index n = sizes[0];
  if (n > kLargestN) return fmt::format("n is {}, and must be below 2^31", n);
  if (sizes[2] > pair_count(n) - sizes[1]) {
    return fmt::format("first={} and count={} reach past the {} pairs of n={}", sizes[1], sizes[2],
                       pair_count(n), n);
  }
  return std::nullopt;
}

// A decoder that counts from the start is weakest in the last rows, and one that counts from the end in the
// first.
Index draw_row(SizeChooser& choose, Index n) {
  const Index place = choose.below(4);
  if (place >= 2) return choose.below(n);
  const Index from_edge = choose.below(std::min<Index>(n, 64));
  return place == 0 ? from_edge : n - 1 - from_edge;
}

// Faults live at the ends of rows, so most windows hold the last pair of one row and the first of the next.
Sizes draw_sizes(SizeChooser& choose, double max_work) {
  const Index n = choose.size(kLargestN);
  const Index pairs = pair_count(n);
  const auto longest = std::min(pairs, static_cast<Index>(std::clamp(max_work, 1.0, 0x1p62)));
  const Index style = choose.below(8);
  if (style == 0 && longest == pairs) return {n, 0, pairs};

  const Index count = choose.size(longest);
  const Index row = draw_row(choose, n);
  const Index before_end = style == 7 ? choose.below(n - row) : choose.below(std::max<Index>(count - 1, 1));
  return {n, std::clamp<Index>(row_start(n, row + 1) - 1 - before_end, 0, pairs - count), count};
}

using Pair = std::pair<double, double>;

Pair pair_at(const Trial& trial, Index k) { return {trial.outputs[0][k], trial.outputs[1][k]}; }

std::string describe(const Trial& trial, Index k) {
  const auto [i, j] = pair_at(trial, k);
  return fmt::format("pair {} is ({}, {})", trial.inputs.sizes[1] + k, i, j);
}

bool in_triangle(Pair pair, Index n) {
  return 0 <= pair.first && pair.first <= pair.second && pair.second < static_cast<double>(n);
}

LawResult inside_triangle(const Trial& trial) {
  const Index n = trial.inputs.sizes[0];
  Tally tally;
  for (Index k = 0; k < trial.inputs.sizes[2]; ++k) {
    tally.require(in_triangle(pair_at(trial, k), n),
                  [&] { return fmt::format("{}, outside the triangle of n={}", describe(trial, k), n); });
  }
  return tally.result();
}

LawResult encoding_inverts_decoding(const Trial& trial) {
  const Index n = trial.inputs.sizes[0];
  Tally tally;
  for (Index k = 0; k < trial.inputs.sizes[2]; ++k) {
    const Pair pair = pair_at(trial, k);
    if (!in_triangle(pair, n)) {
      tally.require(false, [&] { return describe(trial, k) + ", which has no number"; });
      break;
    }
    const Index t =
        row_start(n, static_cast<Index>(pair.first)) + static_cast<Index>(pair.second - pair.first);
    tally.require(t == trial.inputs.sizes[1] + k,
                  [&] { return fmt::format("{}, whose number is {}", describe(trial, k), t); });
  }
  return tally.result();
}

LawResult strictly_increasing(const Trial& trial) {
  Tally tally;
  for (Index k = 1; k < trial.inputs.sizes[2]; ++k) {
    tally.require(pair_at(trial, k - 1) < pair_at(trial, k),
                  [&] { return describe(trial, k - 1) + ", and " + describe(trial, k); });
  }
  return tally.result();
}

Shape window(const Sizes& sizes) { return {sizes[2]}; }

Operator make() {
  using namespace parameter;
  return {
      .name = "triu_indices",
      .summary = "pairs first to first + count - 1 of torch.triu_indices(n, n)",
      .precisions = {Precision::float32},  // It has no floating-point argument, and so one symbol.
      .sizes = {{"n", 4096}, {"first", 0}, {"count", pair_count(4096)}},
      .outputs = {{.name = "rows", .shape = window, .integer = true},
                  {.name = "cols", .shape = window, .integer = true}},
      .c_parameters = {size("n", 0), size("first", 1), size("count", 2), output("rows", 0), output("cols", 1),
                       stream()},
      .reject = reject,
      .draw_sizes = draw_sizes,
      .work = [](const Sizes& sizes) { return static_cast<double>(sizes[2]); },
      .oracle = oracle,
      .laws = {{"inside_triangle", "Every pair has 0 <= i <= j < n.", false, inside_triangle},
               {"encoding_inverts_decoding", "Numbering a pair gives the number that it came from.", false,
                encoding_inverts_decoding},
               {"strictly_increasing", "Each pair comes after the one before it.", false,
                strictly_increasing}},
  };
}

const Registration registration{make()};

}  // namespace
}  // namespace warpcheck::reference

// The operators as a kernel would compute them, in the call's own precision: honestly, or with one flaw.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reference/operator.h"

namespace warpcheck::reference::testing {

enum class Order : std::uint8_t {
  forward,
  backward,
  fused,
  pairwise,
  strided,  // Four accumulators.
  kahan,
  wide,      // In a wider type, rounded at the end.
  flushing,  // As atomicAdd sums in global memory.
};

enum class Operands : std::uint8_t {
  whole,
  three_term_tf32,
  three_term_truncated_tf32,
  six_term_bfloat16,
  tf32,  // A flaw.
};

enum class Eps : std::uint8_t { on_difference, on_x, on_y, missing /* A flaw. */ };

enum class Mean : std::uint8_t { divide_last, divide_each, times_reciprocal };

// Each operator heeds the fields that mean something to it.
struct Style {
  Order order = Order::forward;
  Operands operands = Operands::whole;
  bool dense = false;
  Eps eps = Eps::on_difference;
  Mean mean = Mean::divide_last;
  bool margin_last = false;
  bool drops_last_term = false;  // A flaw.
};

std::vector<Style> honest_styles();

Outputs compute(const Operator& op, const Inputs& in, const Style& style = {});

}  // namespace warpcheck::reference::testing

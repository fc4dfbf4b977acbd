// What generators know of the code under test, and what they are asked for.
#pragma once

#include <cstdint>
#include <vector>

#include "properties/cases/case.h"
#include "runner/subject.h"

namespace warpcheck::properties {

struct CaseSpace {
  CaseSpace(const Contract& op, runner::Interface interface, Precision precision);

  const Contract* op;
  runner::Interface interface;
  Precision precision;
  // The sizes that this interface can vary.
  std::vector<std::size_t> axes;
  // Of the inputs that may hold any values, the one whose large ones show most in the result. Making it the
  // large one keeps a hinge active.
  std::size_t loud_input = 0;

  // Learnt while checking.
  std::vector<std::uint32_t> block_sizes;
  // Of the few small cases that took the most branches, and so the unrolled loops as well as their
  // remainders.
  std::vector<Sizes> branching_sizes;
  // Filled if some sizes fault or are refused. Other domains then keep to these, and so to their own
  // question.
  std::vector<Sizes> sound_sizes;
  // Set by a fuzzer: every generator then takes these sizes, and draws none.
  std::optional<Sizes> given_sizes;
};

// The inputs that may hold any values.
std::vector<std::size_t> varied_inputs(const Contract& op);

// A case's effort is the harness's own share of its cost: the work, and the handling of each element.
double effort(const Contract& op, const Sizes& sizes);

// Each output takes so much work that the reference is too slow for it outside the nominal case.
bool is_long_reduction(const Contract& op, const Sizes& sizes);

inline constexpr double small_effort = 2e4;
inline constexpr double medium_effort = 4e5;
inline constexpr double large_effort = 1e7;

// The sizes that a case should have.
struct Aim {
  enum class Kind : std::uint8_t {
    any,
    round,       // Multiples of powers of two, which reach fast paths and pass most guards.
    exactly,     // `size` along `axis` whatever the effort, and little along the others.
    block_edge,  // Beside a multiple of one of the kernel's block sizes.
    longest,     // All of the effort along `axis`.
    scaled,      // The nominal sizes, the larger ones halved until they fit.
    broadest,    // All of the effort, shared among the axes.
    branching,   // One of CaseSpace::branching_sizes.
  };

  Kind kind = Kind::any;
  double effort = small_effort;
  std::size_t axis = 0;  // Into CaseSpace::axes.
  Index size = 0;

  // What a case of `values` holds, in place of the usual awkward values.
  enum class Structure : std::uint8_t { none, runs, outlier, pattern };
  Structure structure = Structure::none;
  std::uint64_t turn = 0;  // Among the cases with that structure.

  bool memory_format = false;  // In `layout`: dense inputs whose dimensions lie in another order.
};

}  // namespace warpcheck::properties

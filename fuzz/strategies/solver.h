// Proposes the sizes that would make the operands of a comparison equal.
//
// libFuzzer can copy an operand into a tape. A kernel also compares what it derives from its sizes, such as a
// product, a remainder or a count of blocks, and one case costs too much to hit those by luck.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "fuzz/coverage/tracer.h"
#include "fuzz/tapes.h"

namespace warpcheck::fuzz {

struct Lead {
  Domain domain = Domain::shapes;
  std::uint64_t variant = 0;
  Sizes sizes;           // Not always valid.
  std::size_t axis = 0;  // The size that matters.
};

class Solver {
 public:
  // `is_new` says that the case was the first to reach some edge.
  void observe(const Case& c, const properties::CaseSpace& space, std::span<const Comparison> comparisons,
               bool is_new);
  std::optional<Lead> next();

 private:
  // A number that a site has compared a size with.
  struct Target {
    std::size_t axis = 0;
    std::int64_t value = 0;
    std::int64_t first_size = 0;
    bool constant = false;  // It stayed when the size changed.
    bool met = false;
  };

  struct Site {
    std::uint64_t equal = 0;
    std::uint64_t unequal = 0;
    std::vector<Target> targets;
    // The least distance between unequal operands, in each context.
    std::unordered_map<std::uint64_t, std::uint64_t> closest;
  };

  // Gives each site the same share of the effort, and so cheap leads the first turn.
  struct Queue {
    std::multimap<double, std::pair<Lead, double>> waiting;
    std::unordered_set<std::uint64_t> offered;  // Hashes, as is `given_`.
    std::unordered_map<std::uint32_t, double> promised;
    double spent = 0;

    void offer(std::uint32_t site, const Lead& lead, const properties::Contract& op);
  };

  std::optional<std::size_t> axis_at_a_constant(const Case& c, std::span<const Comparison> comparisons);
  bool finds_a_constant(const Case& c, const Comparison& comparison);
  std::uint64_t context_of(std::span<const Comparison> comparisons);
  void solve(const Case& c, const properties::CaseSpace& space, const Comparison& comparison,
             std::optional<std::size_t> breakthrough);

  std::unordered_map<std::uint32_t, Site> sites_;
  std::set<std::uint64_t> contexts_;
  Queue pairs_;   // One size has just met a constant, and another is compared with one. They are few, and go
                  // first.
  Queue likely_;  // A size is compared with a constant.
  Queue guesses_;
  std::unordered_set<std::uint64_t> given_;
};

}  // namespace warpcheck::fuzz

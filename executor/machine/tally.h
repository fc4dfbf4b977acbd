// Counts how often each part of a program runs, and how its branches and comparisons come out.
#pragma once

#include <array>
#include <vector>

#include "executor/machine/warp/registers.h"

namespace warpcheck::executor {

// The operands that a comparison saw first, and those that differed least without being equal.
struct OperandSample {
  void add(std::uint64_t a, std::uint64_t b) {
    if (!seen) first = {a, b};
    seen = true;
    const std::uint64_t distance = a > b ? a - b : b - a;
    if (distance == 0 || distance >= least_distance) return;
    least_distance = distance;
    closest = {a, b};
  }

  // visit(a, b) for each distinct pair.
  template <class Visit>
  void for_each(Visit visit) const {
    if (seen) visit(first[0], first[1]);
    if (least_distance != UINT64_MAX && closest != first) visit(closest[0], closest[1]);
  }

  bool seen = false;
  std::uint64_t least_distance = UINT64_MAX;
  std::array<std::uint64_t, 2> first{};
  std::array<std::uint64_t, 2> closest{};
};

class Tally {
 public:
  // How often it held for no lane, for some and for all.
  using Outcomes = std::array<std::uint64_t, 3>;

  struct Counts {
    std::uint64_t entries = 0;  // Lanes began here, and ran up to the next step that is not straight.
    Outcomes guard{};
    Outcomes comparison{};
    OperandSample operands;
  };

  explicit Tally(const Program& program) : counts(program.code.size()), code_(program.code.data()) {}

  void entered(const Instruction& instruction) {
    if (at(instruction).entries++ == 0) entries_.push_back(&instruction - code_);
  }
  void decided(const Instruction& instruction, Mask lanes, Mask chosen) {
    ++at(instruction).guard[outcome(lanes, chosen)];
  }
  // A comparison's handler calls this once it has its result.
  void compared(const Registers& registers, const Instruction& instruction, Mask lanes) {
    const Mask held = registers.predicate(instruction.result()) & lanes;
    const std::uint64_t count = ++at(instruction).comparison[outcome(lanes, held)];
    if (samples_operands) [[unlikely]]
      sample_operands(registers, instruction, lanes, count);
  }

  // Of the same program.
  void add(const Tally& other);
  void clear();

  // visit(index) for each instruction that may have counts, once. Most of a large program has none.
  template <class Visit>
  void for_each_reached(Visit visit) const {
    for (std::size_t index : entries_) {
      for (visit(index); code_[index].straight && counts[index + 1].entries == 0;) visit(++index);
    }
  }

  std::vector<Counts> counts;  // By instruction.
  bool samples_operands = true;

 private:
  static int outcome(Mask lanes, Mask chosen) { return chosen == 0 ? 0 : chosen == lanes ? 2 : 1; }
  void sample_operands(const Registers& registers, const Instruction& instruction, Mask lanes,
                       std::uint64_t count);
  Counts& at(const Instruction& instruction) { return counts[&instruction - code_]; }

  const Instruction* code_;
  std::vector<std::size_t> entries_;  // The instructions that have any.
};

}  // namespace warpcheck::executor

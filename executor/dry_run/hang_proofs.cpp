// Finds loops that cannot end if a value made from 32 bits is held against a bound that it cannot reach.
//
// Running such a loop to its overflow takes more than any budget, so this reasons about the code, and leaves
// only the bounds to be looked at as it runs.
#include <algorithm>
#include <optional>

#include "executor/dry_run/flow.h"
#include "executor/dry_run/skeleton.h"

namespace warpcheck::executor::dry_run {
namespace {

// Of a 64-bit register, as a signed number.
struct Range {
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;

  [[nodiscard]] bool is_narrow() const { return least >= -(INT64_C(1) << 40) && most <= INT64_C(1) << 40; }
};

// Where a jump goes once `bound` is above `most`.
struct Decision {
  Operand bound;
  std::int64_t most = 0;
  std::uint32_t next = 0;
  std::uint32_t location = 0;  // Of the comparison.
};

class Prover {
 public:
  explicit Prover(Function& skeleton)
      : skeleton_(skeleton), flow_(skeleton), writers_(writers_of(skeleton)) {}

  void run() {
    for (std::uint32_t at = 0; at < flow_.end(); ++at) {
      if (const std::optional<Decision> decision = decide(at)) decisions_[at] = *decision;
    }
    Editor editor(skeleton_);
    for (const auto& [at, decision] : decisions_) {
      if (std::optional<Statement> proof = proof_from(at)) editor.before(at, std::move(*proof));
    }
    editor.finish();
  }

 private:
  // The statement that gives a register its value just before `at`, with no way in or out between them.
  [[nodiscard]] std::optional<std::uint32_t> last_writer(const Operand& operand, std::uint32_t at) const {
    for (; is_reg(operand) && at > 0 && !skeleton_.body[at].labelled; --at) {
      const Statement& earlier = skeleton_.body[at - 1];
      if (is_one_of(earlier, {"bra", "ret"})) break;
      if (std::ranges::count(written_by(earlier), operand.index) == 0) continue;
      if (!earlier.guard && is_reg(earlier.operands[0])) return at - 1;
      break;
    }
    return std::nullopt;
  }

  // What holds for a register whichever of its writers came last.
  Range range(const Operand& operand, int depth = 0) {
    constexpr int most_depth = 64;
    if (operand.kind == Operand::Kind::integer) return {operand.value, operand.value};
    if (!is_reg(operand) || writers_[operand.index].empty() || depth == most_depth) return {};
    // Until it is known it can be anything, which ends the search at a register that depends on itself.
    const auto [known, is_new] = ranges_.try_emplace(operand.index);
    if (!is_new) return known->second;
    Range all{INT64_MAX, INT64_MIN};
    for (const std::uint32_t at : writers_[operand.index]) {
      const Range one = result(skeleton_.body[at], depth + 1);
      all = {std::min(all.least, one.least), std::max(all.most, one.most)};
    }
    return known->second = all;
  }

  Range result(const Statement& statement, int depth) {
    const std::vector<Operand>& operands = statement.operands;
    const Type type = last_type(statement);
    if (operands.size() < 2 || !is_reg(operands[0]) || index_bits(type) == 0) return {};
    if (index_bits(type) == 32) {
      if (has(statement, ".wide") || has(statement, "cvt.f") || has(statement, "cvt.r")) return {};
      return is_signed(type) ? Range{INT32_MIN, INT32_MAX} : Range{0, UINT32_MAX};
    }
    const Range a = range(operands[1], depth);
    if (name_of(statement) == "mov") return a;
    if (operands.size() != 3) return {};
    const Range b = range(operands[2], depth);
    if (name_of(statement) == "and" && b.least >= 0) return {0, b.most};
    if (name_of(statement) == "add" && a.is_narrow() && b.is_narrow())
      return {a.least + b.least, a.most + b.most};
    if (name_of(statement) != "shr" || b.least != b.most || b.least < 1 || b.least > 63) return {};
    if (is_signed(type) || a.least >= 0) return {a.least >> b.least, a.most >> b.least};
    return {0, static_cast<std::int64_t>(UINT64_MAX >> b.least)};
  }

  std::optional<Decision> decide(std::uint32_t at) {
    const Statement& jump = skeleton_.body[at];
    const auto place = flow_.next(at).size() == 2 ? last_writer(*jump.guard, at) : std::nullopt;
    if (!place) return std::nullopt;
    const Statement* test = &skeleton_.body[*place];
    if (name_of(*test) != "setp" || index_bits(last_type(*test)) != 64 || test->operands.size() != 3) {
      return std::nullopt;
    }
    const bool counter_first = range(test->operands[1]).is_narrow() && is_reg(test->operands[1]);
    const Range counter = range(test->operands[counter_first ? 1 : 2]);
    // Compared without its sign, a counter that has turned negative ends its loop early.
    if (!counter.is_narrow() || (!is_signed(last_type(*test)) && counter.least < 0)) return std::nullopt;
    Operand bound = test->operands[counter_first ? 2 : 1];
    // A debug build copies it in each turn.
    if (const auto copy = last_writer(bound, *place);
        copy && name_of(skeleton_.body[*copy]) == "mov" && is_reg(skeleton_.body[*copy].operands.back())) {
      bound = skeleton_.body[*copy].operands.back();
    }

    const std::string_view relation = std::string_view(test->opcode).substr(5, 2);
    const bool less = relation == "lt" || relation == "le" || relation == "lo" || relation == "ls";
    const bool holds = relation == "ne" || (relation != "eq" && less == counter_first);
    return Decision{bound, counter.most, flow_.next(at)[holds != jump.guard->negated ? 0 : 1],
                    test->location};
  }

  // Null unless the decisions keep a thread that is at `start` from ever ending.
  [[nodiscard]] std::optional<Statement> proof_from(std::uint32_t start) const {
    constexpr std::size_t most_operands = 64;
    Statement proof{
        .opcode = probe::endless, .operands = {Operand{}}, .location = decisions_.at(start).location};
    std::vector<bool> reached(flow_.end() + 1);
    bool returns = false;
    for (Places pending{start}; !pending.empty();) {
      const std::uint32_t at = pending.back();
      pending.pop_back();
      if (at == flow_.end() || proof.operands.size() > most_operands) return std::nullopt;
      returns |= at == start && reached[at];
      if (reached[at]) continue;
      reached[at] = true;
      if (const auto decision = decisions_.find(at); decision != decisions_.end()) {
        proof.operands.insert(proof.operands.end(), {decision->second.bound, integer(decision->second.most)});
        pending.push_back(decision->second.next);
      } else {
        pending.insert(pending.end(), flow_.next(at).begin(), flow_.next(at).end());
      }
    }
    for (const std::uint32_t index : read_by(proof)) {
      if (std::ranges::any_of(writers_[index], [&](std::uint32_t at) { return reached[at]; }))
        return std::nullopt;
    }
    return returns ? std::optional(proof) : std::nullopt;
  }

  Function& skeleton_;
  const Flow flow_;
  const Mentions writers_;
  std::map<std::uint32_t, Range> ranges_;        // By register.
  std::map<std::uint32_t, Decision> decisions_;  // By statement.
};

}  // namespace

void add_proofs_of_hangs(Function& skeleton) { Prover(skeleton).run(); }

}  // namespace warpcheck::executor::dry_run

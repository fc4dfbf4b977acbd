#include "executor/ptx/narrow_loops.h"

#include <algorithm>

namespace warpcheck::executor::ptx {
namespace {

// Of a 64-bit register, as a signed number.
struct Range {
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;

  [[nodiscard]] bool exact() const { return least == most; }
};

struct Decision {
  bool value = false;
  NarrowLoop cause;
};

// What holds for a register whichever of its writers came last.
class Values {
 public:
  Values(const Function& kernel, const std::map<std::uint32_t, std::int64_t>& arguments)
      : arguments_(arguments), writers_(kernel.registers.size()) {
    for (const Statement& statement : kernel.body) {
      if (!statement.opcode.empty() && !statement.operands.empty()) note(statement.operands[0], statement);
    }
  }

  // A guard that always has one value, because of a narrow counter.
  std::optional<Decision> decide(const Operand& guard) {
    if (guard.kind != Operand::Kind::reg || writers_[guard.index].size() != 1) return std::nullopt;
    const Statement& test = *writers_[guard.index].front();
    const std::string_view opcode = test.opcode;
    if (!opcode.starts_with("setp.") || opcode.size() != 11 || !opcode.ends_with("64") || opcode[8] == 'f' ||
        test.guard || test.operands.size() != 3 || test.operands[0].kind != Operand::Kind::reg) {
      return std::nullopt;
    }
    const Range a = range(test.operands[1]);
    const Range b = range(test.operands[2]);
    const Range& counter = a.exact() ? b : a;
    const Range& bound = a.exact() ? a : b;
    if (!bound.exact() || counter.exact() || bound.least <= counter.most) return std::nullopt;
    // Compared without its sign, a counter that has turned negative ends its loop early.
    if (opcode[8] != 's' && counter.least < 0) return std::nullopt;

    const std::string_view relation = opcode.substr(5, 2);
    const bool less = relation == "lt" || relation == "le" || relation == "lo" || relation == "ls";
    const bool value = relation == "ne" || (relation != "eq" && less != a.exact());
    return Decision{value != guard.negated, {test.location, bound.least}};
  }

 private:
  // A statement that only reads its first operand counts too, which can only lose knowledge.
  void note(const Operand& target, const Statement& statement) {
    if (target.kind == Operand::Kind::reg) writers_[target.index].push_back(&statement);
    if (target.kind == Operand::Kind::address) return;
    for (const Operand& part : target.parts) note(part, statement);
  }

  Range range(const Operand& operand) {
    if (operand.kind == Operand::Kind::integer) return {operand.value, operand.value};
    if (operand.kind != Operand::Kind::reg || writers_[operand.index].empty()) return {};
    // Until it is known it can be anything, which ends the search at a register that depends on itself.
    const auto [known, is_new] = ranges_.try_emplace(operand.index);
    if (!is_new || ranges_.size() > most_registers) return known->second;
    Range all{INT64_MAX, INT64_MIN};
    for (const Statement* writer : writers_[operand.index]) {
      const Range one = result(*writer);
      all = {std::min(all.least, one.least), std::max(all.most, one.most)};
    }
    return known->second = all;
  }

  Range result(const Statement& statement) {
    const std::string& opcode = statement.opcode;
    const std::vector<Operand>& operands = statement.operands;
    if (operands.size() < 2 || operands[0].kind != Operand::Kind::reg) return {};
    if (opcode == "cvt.s64.s32") return {INT32_MIN, INT32_MAX};
    if (opcode == "cvt.u64.u32") return {0, UINT32_MAX};
    if (!opcode.ends_with("64") || opcode.ends_with("f64")) return {};
    const std::string_view name = std::string_view(opcode).substr(0, opcode.size() - 4);
    if (name == "mov") return range(operands[1]);
    if (name == "ld.param") return argument(operands[1]);
    if (operands.size() != 3) return {};
    const Range a = range(operands[1]);
    const Range b = range(operands[2]);
    if (!a.exact() || !b.exact()) return {};
    std::int64_t value = 0;
    const bool shifts = a.least >= 0 && b.least >= 0 && b.least < 63;
    if (name == "add" && !__builtin_add_overflow(a.least, b.least, &value)) return {value, value};
    if (name == "sub" && !__builtin_sub_overflow(a.least, b.least, &value)) return {value, value};
    if (name == "mul.lo" && !__builtin_mul_overflow(a.least, b.least, &value)) return {value, value};
    if (name == "shr" && shifts) return {a.least >> b.least, a.least >> b.least};
    return {};
  }

  [[nodiscard]] Range argument(const Operand& address) const {
    if (address.value != 0 || address.parts.size() != 1) return {};
    const Operand& base = address.parts.front();
    const auto found = arguments_.find(base.index);
    if (base.kind != Operand::Kind::variable || base.value != 0 || found == arguments_.end()) return {};
    return {found->second, found->second};
  }

  static constexpr std::size_t most_registers = 4096;  // Bounds the depth of the search.

  const std::map<std::uint32_t, std::int64_t>& arguments_;
  std::vector<std::vector<const Statement*>> writers_;  // By register.
  std::map<std::uint32_t, Range> ranges_;
};

bool may_end_the_thread(std::string_view opcode) {
  return opcode.starts_with("ret") || opcode.starts_with("exit") || opcode.starts_with("trap") ||
         opcode.starts_with("call") || opcode.starts_with("brx");
}

}  // namespace

std::optional<NarrowLoop> find_narrow_loop(const Function& kernel,
                                           const std::map<std::uint32_t, std::int64_t>& arguments,
                                           std::uint32_t location) {
  const std::vector<Statement>& body = kernel.body;
  std::vector<bool> reached(body.size());
  std::vector<std::size_t> pending;
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (!body[at].opcode.empty() && body[at].location == location) pending.push_back(at);
  }
  Values values(kernel, arguments);
  std::optional<NarrowLoop> loop;
  while (!pending.empty()) {
    const std::size_t at = pending.back();
    pending.pop_back();
    if (at >= body.size()) return std::nullopt;
    if (reached[at]) continue;
    reached[at] = true;
    const Statement& statement = body[at];
    const bool branches = statement.opcode.starts_with("bra");
    if (!branches && !may_end_the_thread(statement.opcode)) {
      pending.push_back(at + 1);
      continue;
    }
    const std::optional<Decision> decision = statement.guard ? values.decide(*statement.guard) : std::nullopt;
    if (decision) loop = decision->cause;
    if (statement.guard && !(decision && decision->value)) pending.push_back(at + 1);
    if (decision && !decision->value) continue;
    if (!branches || statement.operands.empty() || statement.operands[0].kind != Operand::Kind::label)
      return std::nullopt;
    pending.push_back(statement.operands[0].index);
  }
  return loop;
}

}  // namespace warpcheck::executor::ptx

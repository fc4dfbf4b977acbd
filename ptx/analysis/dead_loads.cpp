#include "ptx/analysis/dead_loads.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "ptx/analysis/control_flow.h"
#include "ptx/analysis/def_use.h"

namespace warpcheck::ptx {
namespace {

constexpr std::uint32_t lanes = 32;

// Constant propagation for one thread. It keeps to numbers so small that no type or sign changes their
// meaning.
class ThreadConstants {
 public:
  using Value = std::optional<std::int64_t>;

  ThreadConstants(const Function& kernel, const DefUse& uses, std::uint32_t thread)
      : kernel_(kernel), uses_(uses), thread_(thread) {}

  Value of(const Operand& operand) {
    if (operand.kind == Operand::Kind::integer) return small(operand.value);
    if (operand.name == "%tid.x") return thread_;
    if (!is_reg(operand)) return std::nullopt;
    // A register that depends on itself finds the empty entry.
    if (known_.try_emplace(operand.index).second) {
      const Value result = common_result_of(uses_.writers(operand.index));
      known_[operand.index] = result;
    }
    const Value value = known_[operand.index];
    return value && operand.negated ? Value(*value == 0) : value;
  }

 private:
  static Value small(std::int64_t value) {
    return value >= 0 && value < 1 << 15 ? Value(value) : std::nullopt;
  }

  // The compiler may compute one value anew on each side of a branch.
  Value common_result_of(std::span<const std::uint32_t> writers) {
    const Value first = writers.empty() ? std::nullopt : result_of(kernel_.body[writers.front()]);
    const auto agrees = [&](std::uint32_t at) { return result_of(kernel_.body[at]) == first; };
    return first && std::ranges::all_of(writers, agrees) ? first : std::nullopt;
  }

  Value result_of(const Statement& statement) {
    const std::vector<Operand>& operands = statement.operands;
    const bool whole = !is_float(statement.type()) && !is_float(statement.opcode.first_type());
    if (statement.guard || !whole || operands.size() < 2 || !is_reg(operands[0])) return std::nullopt;
    const bool keeps_value = statement.is(op::cvt) && operands.size() == 2 && size_of(statement.type()) > 1 &&
                             size_of(statement.opcode.first_type()) > 1;
    if (statement.is(op::mov) || keeps_value) return of(operands[1]);
    if (statement.is(op::bfe) && statement.type() == Type::u32) {
      const Value bits = of(operands[1]), start = of(operands[2]), length = of(operands[3]);
      if (!bits || !start || !length || *start > 31 || *length > 31) return std::nullopt;
      return *bits >> *start & ((std::int64_t{1} << *length) - 1);
    }
    if (operands.size() != 3 || !statement.is(op::and_, op::or_, op::shr, op::setp)) return std::nullopt;
    const Value a = of(operands[1]);
    const Value b = of(operands[2]);
    if (statement.is(op::and_) && (a == 0 || b == 0)) return 0;
    if (!a || !b) return std::nullopt;
    if (statement.is(op::and_)) return *a & *b;
    if (statement.is(op::or_)) return *a | *b;
    if (statement.is(op::shr)) return *a >> std::min<std::int64_t>(*b, 31);
    if (statement.has(mod::eq, mod::ne)) return (*a == *b) == statement.has(mod::eq);
    if (statement.has(mod::lt, mod::ge)) return (*a < *b) == statement.has(mod::lt);
    if (statement.has(mod::gt, mod::le)) return (*a > *b) == statement.has(mod::gt);
    return std::nullopt;
  }

  const Function& kernel_;
  const DefUse& uses_;
  std::uint32_t thread_;
  std::unordered_map<std::uint32_t, Value> known_;
};

bool only_sets_registers(const Statement& statement) {
  return statement.is(op::ld) || (statement.address() == nullptr && !statement.is(op::call) &&
                                  !statement.does(effect::jumps, effect::leaves, effect::synchronises));
}

}  // namespace

bool are_dead_loads(const Function& kernel, std::uint32_t location, std::uint32_t warp) {
  const DefUse uses(kernel);
  std::vector<ThreadConstants> threads;
  threads.reserve(lanes);
  for (std::uint32_t lane = 0; lane < lanes; ++lane) threads.emplace_back(kernel, uses, warp * lanes + lane);
  const auto never_runs = [&](const Statement& statement) {
    return statement.guard && std::ranges::all_of(threads, [&](ThreadConstants& thread) {
             return thread.of(*statement.guard) == 0;
           });
  };

  // A forward slice.
  Indices pending;
  for (std::uint32_t at = 0; at < kernel.body.size(); ++at) {
    const Statement& statement = kernel.body[at];
    if (statement.location == location && statement.does(effect::loads) && !statement.loads_parameter())
      pending.push_back(at);
  }
  if (pending.empty()) return false;
  std::vector<bool> reached(kernel.registers.size());
  const ControlFlowGraph graph(kernel);
  std::vector<bool> decided(kernel.body.size());  // By a branch of the slice.
  while (!pending.empty()) {
    const std::uint32_t at = pending.back();
    const Statement& statement = kernel.body[at];
    pending.pop_back();
    if (never_runs(statement)) continue;
    // As in the library's logarithm. All that the branch decides joins the slice.
    if (statement.is(op::bra)) {
      const std::uint32_t join = graph.post_dominator(at);
      const auto is_new = [&](std::uint32_t node) {
        return node != join && node != graph.end() && !decided[node];
      };
      for (const std::uint32_t node : graph.reach(graph.next(at), is_new)) {
        decided[node] = true;
        pending.push_back(node);
      }
      continue;
    }
    if (!only_sets_registers(statement)) return false;
    for (const std::uint32_t index : statement.writes()) {
      if (!reached[index])
        pending.insert(pending.end(), uses.readers(index).begin(), uses.readers(index).end());
      reached[index] = true;
    }
  }
  return true;
}

}  // namespace warpcheck::ptx

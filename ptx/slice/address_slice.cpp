#include "ptx/slice/address_slice.h"

#include <algorithm>
#include <optional>
#include <set>

#include "ptx/analysis/def_use.h"
#include "ptx/slice/editor.h"

namespace warpcheck::ptx {
namespace {

bool stays_in_the_block(const Statement& statement) {
  return (statement.has(mod::shared) && !statement.has(mod::bulk)) ||
         statement.has(mod::local, mod::param, mod::const_);
}

bool may_write_global(const Statement& statement) {
  // A copy that signals a barrier object writes beside it.
  return statement.does(effect::stores) && statement.address() != nullptr && !stays_in_the_block(statement) &&
         !statement.has(mod::mbarrier, mod::prefetch);
}

struct GlobalAccess {
  Operand address;
  std::int64_t size;
  Operation operation;
};

// Null also where the bytes that it touches are not plain to see.
std::optional<GlobalAccess> global_access(const Statement& statement) {
  const std::vector<Operand>& operands = statement.operands;
  if (statement.is(op::cp) && statement.has(mod::ca, mod::cg) && operands.size() == 3 &&
      operands[1].parts.size() == 1 && operands[2].kind == Operand::Kind::integer && operands[2].value > 0) {
    return GlobalAccess{operands[1], operands[2].value, Operation::read};
  }
  const Operand* address = statement.address();
  const std::int64_t count = statement.has(mod::v2)   ? 2
                             : statement.has(mod::v4) ? 4
                             : statement.has(mod::v8) ? 8
                                                      : 1;
  const std::int64_t size = count * size_of(statement.type());
  if (address == nullptr || size == 0 || stays_in_the_block(statement)) return std::nullopt;
  if (!statement.is(op::ld, op::ldu, op::st, op::atom, op::red)) return std::nullopt;
  const Operation store = statement.does(effect::loads) ? Operation::update : Operation::write;
  return GlobalAccess{*address, size, statement.does(effect::stores) ? store : Operation::read};
}

// Whether it is the same on every run, and needs no variable's address.
bool is_fixed(const Operand& operand) {
  constexpr std::array<std::string_view, 7> names{"%tid.",   "%ntid.",     "%ctaid.", "%nctaid.",
                                                  "%laneid", "%lanemask_", "WARP_SZ"};
  if (operand.kind == Operand::Kind::name)
    return std::ranges::any_of(names, [&](std::string_view name) { return operand.name.starts_with(name); });
  return operand.kind != Operand::Kind::variable && operand.kind != Operand::Kind::module_variable &&
         operand.kind != Operand::Kind::function && std::ranges::all_of(operand.parts, is_fixed);
}

struct Effects {
  bool writes = false;
  bool ends = false;
};

Effects effects_of_call(const Module& module, const Statement& call) {
  Effects effects;
  std::set<std::uint32_t> entered;
  for (std::vector pending{&call}; !pending.empty();) {
    const Operand* named = pending.back()->find(Operand::Kind::function);
    pending.pop_back();
    if (named == nullptr) return {true, true};
    if (!entered.insert(named->index).second) continue;
    const Function& callee = module.functions[named->index];
    effects.ends |= callee.name == "__assertfail";
    for (const Statement& statement : callee.body) {
      effects.writes |= may_write_global(statement);
      effects.ends |= statement.does(effect::leaves) && !statement.is(op::ret);
      if (statement.is(op::call)) pending.push_back(&statement);
    }
  }
  return effects;
}

class Slicer {
 public:
  Slicer(const Module& module, Function& kernel)
      : module_(module), kernel_(kernel), body_(kernel.body), is_data_(kernel.registers.size()) {}

  void run(SliceKind kind) {
    name_parameters();
    simplify_jumps();
    const ControlFlowGraph graph(kernel_);
    find_data(graph);
    const Indices comparisons = integer_comparisons();
    rewrite_what_runs(graph);
    if (kind == SliceKind::outcomes) add_outcomes(comparisons);
    editor_.finish();
    drop_needless();
  }

 private:
  [[nodiscard]] bool is_parameter(const Operand& operand) const {
    return operand.kind == Operand::Kind::variable &&
           std::ranges::count(kernel_.parameters, operand.index) != 0;
  }

  // A struct's members may be loaded through a register that holds its address.
  void name_parameters() {
    const DefUse def_use(kernel_);
    for (Statement& statement : body_) {
      if (!statement.loads_parameter()) continue;
      Operand& base = statement.operands.back().parts.at(0);
      if (!is_reg(base) || def_use.writers(base.index).size() != 1) continue;
      const Statement& writer = body_[def_use.writers(base.index).front()];
      const Operand& source = writer.operands.back();
      if (writer.is(op::mov) && is_parameter(source) && source.value == 0) base = source;
    }
  }

  // Leaves only `bra` and `ret`. Functions are not entered, so a thread ends at a call that may not return.
  void simplify_jumps() {
    writes_.resize(body_.size());
    for (std::uint32_t at = 0; at < body_.size(); ++at) {
      Statement& statement = body_[at];
      const Effects effects = statement.is(op::call) ? effects_of_call(module_, statement) : Effects{};
      const bool is_lost = effects.ends || (statement.does(effect::jumps) && !statement.target());
      writes_[at] = is_lost || effects.writes || may_write_global(statement);
      if (is_lost || statement.does(effect::leaves))
        statement = {.opcode = op::ret, .guard = statement.guard, .location = statement.location};
    }
  }

  [[nodiscard]] bool only_computes(const Statement& statement) const {
    if (statement.loads_parameter()) return is_parameter(statement.address()->parts[0]);
    return statement.does(effect::computes, effect::exchanges) &&
           std::ranges::all_of(statement.operands, is_fixed) &&
           (!statement.is(op::cvta) || statement.has(mod::global));
  }

  [[nodiscard]] bool is_guarded_by_data(const Statement& statement) const {
    return statement.guard && (!is_reg(*statement.guard) || is_data_[statement.guard->index]);
  }

  // What runs or not as the jump at `at` goes.
  static Indices decided_by(std::uint32_t at, const ControlFlowGraph& graph) {
    return graph.reach(graph.next(at), [&](std::uint32_t place) {
      return place != graph.post_dominator(at) && place != graph.end();
    });
  }

  void find_data(const ControlFlowGraph& graph) {
    const DefUse def_use(kernel_);
    std::set<std::uint32_t> pending;
    for (std::uint32_t at = 0; at < body_.size(); ++at) {
      if (!only_computes(body_[at]) && !body_[at].is(op::bra, op::ret)) pending.insert(at);
    }
    // A jump that another decides can decide no more than that one does.
    std::vector<bool> decided(body_.size());
    while (!pending.empty()) {
      const std::uint32_t at = pending.extract(pending.begin()).value();
      if (body_[at].is(op::bra, op::ret) && !decided[at]) {
        for (const std::uint32_t place : decided_by(at, graph)) {
          if (!decided[place]) pending.insert(place);
          decided[place] = true;
        }
      }
      for (const std::uint32_t index : body_[at].writes()) {
        if (!is_data_[index]) pending.insert(def_use.readers(index).begin(), def_use.readers(index).end());
        is_data_[index] = true;
      }
    }
  }

  [[nodiscard]] std::optional<Statement> touch_for(const Statement& statement) const {
    const std::optional<GlobalAccess> access = global_access(statement);
    if (!access || is_guarded_by_data(statement)) return std::nullopt;
    const Operand& base = access->address.parts[0];
    if (!is_reg(base) || is_data_[base.index] || index_bits(kernel_.registers[base.index]) != 64)
      return std::nullopt;
    return Statement{op::touch,
                     {access->address, integer(access->size), integer(static_cast<int>(access->operation))},
                     statement.guard,
                     statement.location};
  }

  void rewrite_what_runs(const ControlFlowGraph& graph) {
    std::map<std::uint32_t, std::uint32_t> bypasses;
    for (std::uint32_t at = 0; at < body_.size(); ++at) {
      if (is_guarded_by_data(body_[at])) bypasses[at] = graph.post_dominator(at);
    }
    const Indices running =
        graph.with(bypasses).reach({0}, [&](std::uint32_t at) { return at != graph.end(); });
    for (const std::uint32_t at : running) rewrite(at, graph);
    keep_only(running);
  }

  void keep_only(const Indices& statements) {
    std::vector<bool> kept(body_.size());
    for (const std::uint32_t at : statements) kept[at] = true;
    for (std::uint32_t at = 0; at < body_.size(); ++at) {
      if (!kept[at]) body_[at].opcode = {};
    }
  }

  void rewrite(std::uint32_t at, const ControlFlowGraph& graph) {
    Statement& statement = body_[at];
    if (std::optional<Statement> touch = touch_for(statement)) {
      statement = std::move(*touch);
      return;
    }
    const bool jumps = statement.is(op::bra, op::ret);
    bool unseen = writes_[at];
    if (is_guarded_by_data(statement)) {
      statement.guard.reset();
      if (jumps) {
        unseen |=
            std::ranges::any_of(decided_by(at, graph), [&](std::uint32_t place) { return writes_[place]; });
        const bool ends = graph.post_dominator(at) == graph.end();
        statement.opcode = ends ? op::ret : op::bra;
        statement.operands = ends ? std::vector<Operand>{} : std::vector{label(graph.post_dominator(at))};
      }
    }
    if (unseen) editor_.before(at, {.opcode = op::unseen, .guard = statement.guard});
    const auto is_data = [&](std::uint32_t index) { return is_data_[index]; };
    if (!jumps && (!only_computes(statement) || std::ranges::any_of(statement.reads(), is_data)))
      statement.opcode = {};
  }

  [[nodiscard]] Indices integer_comparisons() const {
    Indices places;
    for (std::uint32_t at = 0; at < body_.size(); ++at) {
      if (body_[at].is(op::setp, op::set) && !is_float(body_[at].type())) places.push_back(at);
    }
    return places;
  }

  void add_outcomes(const Indices& comparisons) {
    for (std::size_t ordinal = 0; ordinal < comparisons.size(); ++ordinal) {
      const Statement& test = body_[comparisons[ordinal]];
      if (!test.is(op::setp) || test.operands.size() != 3 || !is_reg(test.operands[0]) || test.guard)
        continue;
      editor_.after(comparisons[ordinal],
                    {op::outcome, {integer(static_cast<std::int64_t>(ordinal)), test.operands[0]}});
    }
  }

  // Keeps what feeds a hook or a jump.
  void drop_needless() {
    Indices needed;
    Indices roots;
    for (std::uint32_t at = 0; at < body_.size(); ++at) {
      if (body_[at].writes().empty())
        std::ranges::copy(body_[needed.emplace_back(at)].reads(), std::back_inserter(roots));
    }
    DefUse(kernel_).slice(
        roots, [&](std::uint32_t, std::uint32_t at) { return body_[needed.emplace_back(at)].reads(); });
    keep_only(needed);
    Editor(kernel_).finish();
  }

  const Module& module_;
  Function& kernel_;
  std::vector<Statement>& body_;
  Editor editor_{kernel_};
  std::vector<bool> is_data_;  // By register: it may depend on the contents of memory.
  std::vector<bool> writes_;   // By statement: it may write global memory.
};

}  // namespace

std::shared_ptr<const Module> address_slice(const Module& module, const Function& kernel, SliceKind kind) {
  const auto result = std::make_shared<Module>();
  result->target = module.target;
  result->files = module.files;
  result->locations = module.locations;
  Function& slice = result->functions.emplace_back(kernel);
  Slicer(module, slice).run(kind);
  add_proofs_of_hangs(slice);
  if (kind == SliceKind::exact) add_exact_addresses(slice);
  accelerate_loops(slice, kind);
  return result;
}

}  // namespace warpcheck::ptx

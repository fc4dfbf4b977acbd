// Lets a counted loop skip to its last turn, where its indices are largest and its edges ragged.
//
// The loop must have one exit, which compares values that change by the same amount in every turn. Such
// values are moved on by the turns skipped. Whatever else one turn hands to the next becomes unknown.
#include <algorithm>
#include <optional>
#include <set>

#include "executor/dry_run/flow.h"
#include "executor/dry_run/skeleton.h"
#include "executor/machine/observer.h"

namespace warpcheck::executor::dry_run {
namespace {

// Where a leap loses a value or a write, a short loop had better run.
constexpr std::int64_t least_leap = 2;
constexpr std::int64_t least_costly_leap = 256;

// How a register's value goes from one turn to the next.
struct Trend {
  enum class Kind : std::uint8_t { steady, linear, other };

  Kind kind = Kind::other;
  std::optional<std::uint32_t> base;  // It is what this register held as the turn began, plus a steady value.
};

class Loop {
 public:
  // Lanes go on from the jump at `exit` to `start`, and only come back to it.
  Loop(const Function& skeleton, const Flow& flow, std::uint32_t exit, std::uint32_t start, Places inside)
      : skeleton_(skeleton), flow_(flow), exit_(exit), start_(start), inside_(std::move(inside)) {
    find_spine();
    follow([](std::uint32_t index) { return Trend{Trend::Kind::linear, index}; });
    const std::map<std::uint32_t, Trend> moved = trends_;
    follow([&](std::uint32_t index) {
      return Trend{moved.at(index).base == index ? Trend::Kind::linear : Trend::Kind::other};
    });
  }

  void add_leap(Editor& editor) const {
    if (!test_) return;
    const Statement& test = skeleton_.body[*test_];
    const Operand count = editor.new_register(Type::b64);
    const Operand leaps = editor.new_register(Type::pred);
    const Operand turns = editor.new_register(Type::b32);
    editor.at_start({"mov.b32", {turns, integer(0)}});
    std::vector<Statement> moves;
    bool costly =
        std::ranges::any_of(inside_, [&](std::uint32_t at) { return writes_memory(skeleton_.body[at]); });
    if (costly) moves.push_back({.opcode = probe::unseen, .guard = leaps});
    for (const auto& [index, trend] : trends_) {
      const Type type = skeleton_.registers[index];
      if (trend.kind == Trend::Kind::steady || !is_carried(index)) continue;
      if (trend.kind == Trend::Kind::other) {
        moves.push_back({probe::forget, {reg(index)}, leaps});
        costly = true;
        continue;
      }
      const Operand last = editor.new_register(type);
      moves.push_back({typed("sub.s", type), {last, reg(index), last}, leaps});
      moves.push_back({typed("mad.lo.s", type), {reg(index), last, count, reg(index)}, leaps});
      moves.push_back({typed("mov.b", type), {last, reg(index)}});
    }

    const Type type = last_type(test);
    Statement leap{probe::leap + relation(test),
                   {{.kind = Operand::Kind::list, .parts = {turns, count, leaps}}}};
    const std::array now{editor.new_register(type), editor.new_register(type)};
    const std::array last{editor.new_register(type), editor.new_register(type)};
    for (std::size_t n = 0; n < now.size(); ++n) {
      editor.before(*test_, {typed("mov.b", type), {now.at(n), test.operands[n + 1]}});
      moves.push_back({typed("mov.b", type), {last.at(n), now.at(n)}});
    }
    leap.operands.insert(leap.operands.end(), {now[0], now[1], last[0], last[1],
                                               integer(costly ? least_costly_leap : least_leap)});
    editor.before(exit_, std::move(leap));
    for (Statement& move : moves) editor.before(exit_, std::move(move));
  }

 private:
  static std::string typed(const std::string& opcode, Type type) {
    return opcode + std::to_string(index_bits(type));
  }

  static bool writes_memory(const Statement& statement) {
    if (statement.opcode != probe::touch) return statement.opcode == probe::unseen;
    return statement.operands[2].value != static_cast<int>(Operation::read);
  }

  // ".lt.s64", negated where the loop goes on while the test fails.
  [[nodiscard]] std::string relation(const Statement& test) const {
    const bool while_true = (flow_.next(exit_).front() == start_) != skeleton_.body[exit_].guard->negated;
    return test.opcode.substr(4) + (while_true ? "" : ".not");
  }

  // The statements that run exactly once in each turn: on every way to the exit, and in no inner loop.
  void find_spine() {
    std::map<std::uint32_t, std::size_t> position;
    std::vector<bool> repeats;
    for (std::uint32_t at = start_; at != exit_ && at != flow_.end(); at = flow_.meeting(at)) {
      position[at] = spine_.size();
      spine_.push_back(at);
      repeats.push_back(false);
      if (flow_.next(at).size() == 1) continue;
      flow_.reach(flow_.next(at), [&](std::uint32_t place) {
        const auto earlier = position.find(place);
        if (earlier == position.end()) return place != flow_.meeting(at);
        std::fill(repeats.begin() + static_cast<std::ptrdiff_t>(earlier->second), repeats.end(), true);
        return false;
      });
    }
    std::erase_if(spine_,
                  [&](std::uint32_t at) { return repeats[position[at]] || skeleton_.body[at].guard; });
    const std::set<std::uint32_t> regular(spine_.begin(), spine_.end());
    for (const std::uint32_t at : inside_) {
      for (const std::uint32_t index : written_by(skeleton_.body[at])) {
        trends_[index] = {};
        if (!regular.contains(at)) irregular_.insert(index);
      }
    }
  }

  // Takes the trends through one turn, from what `at_start` says of each register that the loop writes.
  template <class AtStart>
  void follow(AtStart at_start) {
    for (auto& [index, trend] : trends_) trend = irregular_.contains(index) ? Trend{} : at_start(index);
    const std::uint32_t guard = skeleton_.body[exit_].guard->index;
    for (const std::uint32_t at : spine_) {
      const Statement& statement = skeleton_.body[at];
      const Trend result = trend_of_result(statement);
      const bool counts = is_counted_test(statement) && !irregular_.contains(guard);
      for (const std::uint32_t index : written_by(statement)) {
        if (!irregular_.contains(index)) trends_[index] = result;
        if (index == guard) test_ = counts ? std::optional(at) : std::nullopt;
      }
    }
  }

  [[nodiscard]] Trend trend_of(const Operand& operand) const {
    const auto found = is_reg(operand) ? trends_.find(operand.index) : trends_.end();
    return found != trends_.end() ? found->second : Trend{Trend::Kind::steady};
  }

  [[nodiscard]] bool has_width(const Operand& operand, int bits) const {
    return operand.parts.empty() &&
           (!is_reg(operand) || index_bits(skeleton_.registers[operand.index]) == bits);
  }

  [[nodiscard]] bool is_counted_test(const Statement& statement) const {
    const int bits = index_bits(last_type(statement));
    return name_of(statement) == "setp" && bits != 0 && statement.operands.size() == 3 &&
           is_reg(statement.operands[0]) && std::ranges::all_of(std::array{1, 2}, [&](int n) {
             const Operand& source = statement.operands[n];
             return has_width(source, bits) && trend_of(source).kind != Trend::Kind::other;
           });
  }

  [[nodiscard]] Trend trend_of_result(const Statement& statement) const {
    const auto is_steady = [&](const Operand& operand) {
      return trend_of(operand).kind == Trend::Kind::steady;
    };
    const std::vector<std::uint32_t> sources = read_by(statement);
    // What lanes exchange depends on which of them are still in the loop.
    if (is_one_of(statement, {"shfl", "vote", probe::forget})) return {};
    if (std::ranges::all_of(sources, is_steady, reg)) return {Trend::Kind::steady};

    const std::vector<Operand>& operands = statement.operands;
    const std::string_view name = std::string_view(statement.opcode).substr(0, statement.opcode.rfind('.'));
    const int bits = index_bits(last_type(statement));
    if (bits == 0 || operands.size() < 2 || !has_width(operands[0], bits)) return {};
    for (const std::uint32_t index : sources) {
      if (trend_of(reg(index)).kind == Trend::Kind::other) return {};
      if (!is_steady(reg(index)) && !has_width(reg(index), bits)) return {};
    }
    if (name == "mov" || name.starts_with("cvta."))
      return operands[1].parts.empty() ? trend_of(operands[1]) : Trend{};
    if (name == "neg" || name == "not") return {Trend::Kind::linear};
    if (operands.size() < 3) return {};
    if ((name == "add" || name == "sub") && is_steady(operands[2])) return trend_of(operands[1]);
    if (name == "add" && is_steady(operands[1])) return trend_of(operands[2]);
    if (name == "mad.lo" && is_steady(operands[1]) && is_steady(operands[2]))
      return trend_of(operands.back());
    const bool scales =
        (name == "shl" && is_steady(operands[2])) ||
        ((name == "mul.lo" || name == "mad.lo") && (is_steady(operands[1]) || is_steady(operands[2])));
    return scales || name == "add" || name == "sub" ? Trend{Trend::Kind::linear} : Trend{};
  }

  // Whether its value at the exit's jump may be used after another turn has begun.
  [[nodiscard]] bool is_carried(std::uint32_t index) const {
    bool read = false;
    flow_.reach({start_}, [&](std::uint32_t at) {
      if (read || at == flow_.end()) return false;
      const Statement& statement = skeleton_.body[at];
      read = std::ranges::count(read_by(statement), index) != 0;
      return statement.guard || std::ranges::count(written_by(statement), index) == 0;
    });
    return read;
  }

  const Function& skeleton_;
  const Flow& flow_;
  const std::uint32_t exit_;
  const std::uint32_t start_;
  const Places inside_;
  Places spine_;
  std::set<std::uint32_t> irregular_;      // The registers that other statements write.
  std::map<std::uint32_t, Trend> trends_;  // Of each that the loop writes.
  std::optional<std::uint32_t> test_;      // The comparison that decides the exit, if it counts.
};

}  // namespace

void add_leaps(Function& skeleton) {
  const Flow flow(skeleton);
  Editor editor(skeleton);
  for (std::uint32_t exit = 0; exit < flow.end(); ++exit) {
    if (flow.next(exit).size() != 2) continue;
    for (const std::uint32_t start : flow.next(exit)) {
      bool returns = false;
      bool escapes = false;
      Places inside = flow.reach({start}, [&](std::uint32_t at) {
        returns |= at == exit;
        escapes |= at == flow.end();
        return at != exit && !escapes;
      });
      if (returns && !escapes) Loop(skeleton, flow, exit, start, std::move(inside)).add_leap(editor);
    }
  }
  editor.finish();
}

}  // namespace warpcheck::executor::dry_run

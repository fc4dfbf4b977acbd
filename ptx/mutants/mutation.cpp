#include "ptx/mutants/mutation.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "ptx/mutant_kinds.h"

namespace warpcheck::ptx {
namespace {

using namespace mutant_kinds;
using Renamings = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// The mutations of one statement. Their order gives their numbers, and equivalents files quote their changes.
class Mutator {
 public:
  explicit Mutator(const Statement& statement) : statement_(statement), opcode_(statement.opcode.text()) {}

  std::vector<Mutation> run() && {
    if (is(op::setp)) {
      if (!is_floating())
        rename(off_by_one, {{".lt.", ".le."}, {".le.", ".lt."}, {".gt.", ".ge."}, {".ge.", ".gt."}});
      rename(
          flipped_comparison,
          {{".lt", ".ge"}, {".le", ".gt"}, {".gt", ".le"}, {".ge", ".lt"}, {".eq", ".ne"}, {".ne", ".eq"}});
    }
    if (is(op::bar, op::barrier) && !has(mod::red)) drop(dropped_barrier);
    if (is(op::cp, op::griddepcontrol) && has(mod::wait, mod::wait_group, mod::wait_all) && !has(mod::bulk))
      drop(dropped_barrier);
    if (is(op::membar, op::fence) || (is(op::wgmma) && has(mod::fence))) drop(dropped_fence);
    if (is(op::wgmma) || (is(op::cp) && has(mod::bulk))) upset_groups();
    if (is(op::mbarrier)) upset_phases();
    if (is(op::st, op::red) && !has(mod::param)) drop(dropped_store);
    if (is(op::atom, op::red)) lose_atomicity();
    if (is(op::sub, op::div, op::rem, op::selp)) swap(1, 2);
    if (is(op::mad, op::fma) && !has(mod::wide)) swap(2, 3);
    if (is(op::add, op::sub, op::min, op::max) && !has(mod::cc)) {
      rename(changed_operator, {{"add.", "sub."}, {"sub.", "add."}, {"min.", "max."}, {"max.", "min."}});
    }
    if (is(op::mul, op::mad, op::shl) && !has(mod::hi)) {
      rename(index_cut,
             {{".wide.s32", ".lo.s32"}, {".wide.u32", ".lo.u32"}, {".s64", ".s32"}, {".b64", ".b32"}});
    }
    if (is(op::add, op::sub, op::mul, op::mad, op::fma, op::div, op::rem, op::min, op::max, op::setp,
           op::selp, op::mov, op::shl, op::shr, op::and_, op::or_, op::xor_, op::atom, op::red)) {
      change_constants();
    }
    if (is(op::add, op::sub, op::mul, op::fma, op::div, op::sqrt)) reduce_precision();
    all_.resize(std::min<std::size_t>(all_.size(), most_mutations));
    return std::move(all_);
  }

 private:
  [[nodiscard]] bool is(auto... mnemonics) const { return statement_.is(mnemonics...); }
  [[nodiscard]] bool has(auto... modifiers) const { return statement_.has(modifiers...); }
  [[nodiscard]] bool is_floating() const { return is_float(statement_.type()); }

  void add(std::string_view kind, std::string change, std::vector<Statement> replacement) {
    all_.push_back({kind, std::move(change), std::move(replacement)});
  }

  // By the first pair that applies.
  void rename(std::string_view kind, Renamings renamings) {
    for (const auto& [from, to] : renamings) {
      if (opcode_.find(from) == std::string_view::npos) continue;
      Statement changed = statement_;
      changed.opcode = std::string(opcode_).replace(opcode_.find(from), from.size(), to);
      return add(kind, fmt::format("{} becomes {}", opcode_, changed.opcode.text()), {changed});
    }
  }

  void drop(std::string_view kind) {
    add(kind, fmt::format("{} is left out", opcode_),
        {{.location = statement_.location, .labelled = statement_.labelled}});
  }

  void upset_groups() {
    if (has(mod::commit_group)) drop(dropped_commit);
    if (!has(mod::wait_group) || statement_.operands.empty()) return;
    drop(dropped_wait);
    shift(shifted_wait, "leaves one more group pending", 0, "add.u32", 1, -1);
  }

  void upset_phases() {
    if (statement_.operands.size() < 2) return;
    if (has(mod::try_wait, mod::test_wait)) {
      Statement passes = statement_;
      passes.opcode = "mov.pred";
      passes.operands = {statement_.operands[0], integer(1)};
      add(dropped_wait, fmt::format("{} passes at once", opcode_), {passes});
      if (has(mod::parity)) shift(shifted_wait, "takes the other parity", 2, "xor.b32", 1, 1);
    }
    if (has(mod::arrive, mod::expect_tx)) drop(dropped_arrival);
    if (has(mod::expect_tx))
      shift(shifted_arrival, "expects 16 bytes more", statement_.operands.size() - 1, "add.u32", 16, -16);
  }

  // Changes an operand by `change` with `by`. A register gets its value back by the same with `back`.
  void shift(std::string_view kind, std::string_view what, std::size_t n, const Opcode& change, int by,
             int back) {
    if (n >= statement_.operands.size()) return;
    std::vector replacement{statement_};
    if (const Operand operand = statement_.operands[n]; is_reg(operand)) {
      replacement = {{change, {operand, operand, integer(by)}, {}, statement_.location, statement_.labelled},
                     statement_,
                     {change, {operand, operand, integer(back)}, {}, statement_.location}};
      replacement[1].labelled = false;
    } else {
      replacement[0].operands[n].value =
          change.mnemonic() == op::xor_ ? operand.value ^ by : operand.value + by;
    }
    add(kind, fmt::format("{} {}", opcode_, what), std::move(replacement));
  }

  // The executor takes .weak on an atomic as a plain read and write.
  void lose_atomicity() {
    std::string suffix(statement_.opcode.suffix());
    for (const std::string_view order : {".relaxed", ".acquire", ".release", ".acq_rel"}) {
      if (const std::size_t at = suffix.find(order); at != std::string::npos) suffix.erase(at, order.size());
    }
    Statement changed = statement_;
    changed.opcode = {statement_.opcode.mnemonic(), ".weak" + suffix};
    add(lost_atomic, fmt::format("{} becomes a plain read and write", opcode_), {changed});
  }

  void swap(std::size_t first, std::size_t second) {
    if (statement_.operands.size() <= second) return;
    Statement changed = statement_;
    Operand& a = changed.operands[first];
    Operand& b = changed.operands[second];
    if (a.kind == b.kind && a.index == b.index && a.value == b.value) return;
    std::swap(a, b);
    add(swapped_operands,
        fmt::format("operands {} and {} of {} change places", first + 1, second + 1, opcode_), {changed});
  }

  void change_constants() {
    for (std::size_t n = 1; n < statement_.operands.size(); ++n) {
      Statement changed = statement_;
      Operand& operand = changed.operands[n];
      if (operand.kind == Operand::Kind::integer && !is_floating() && statement_.type() != Type::pred &&
          operand.value != INT64_MAX) {
        ++operand.value;
        add(changed_constant, fmt::format("{} becomes {} in {}", operand.value - 1, operand.value, opcode_),
            {changed});
      } else if (operand.kind == Operand::Kind::float32 || operand.kind == Operand::Kind::float64) {
        const double value = operand.kind == Operand::Kind::float64
                                 ? std::bit_cast<double>(operand.value)
                                 : std::bit_cast<float>(static_cast<std::uint32_t>(operand.value));
        const double other = value == 0 || value * 2 == value || value != value ? 1 : value * 2;
        operand.kind = Operand::Kind::float64;
        operand.value = std::bit_cast<std::int64_t>(other);
        if (is_floating())
          add(changed_constant, fmt::format("{:g} becomes {:g} in {}", value, other, opcode_), {changed});
      }
    }
  }

  // A float32 is cut to the digits of TF32, as tensor cores cut it. A float64 is rounded to those of a
  // float32.
  void reduce_precision() {
    const bool wide = statement_.type() == Type::f64;
    if ((!wide && statement_.type() != Type::f32) || statement_.operands.empty()) return;
    std::vector replacement{statement_};
    const auto apply = [&](const char* opcode, std::int64_t value) {
      const Operand& result = statement_.operands[0];
      replacement.push_back({.opcode = opcode,
                             .operands = {result, result, integer(value)},
                             .guard = statement_.guard,
                             .location = statement_.location});
    };
    if (wide) apply("add.s64", 1 << 28);
    wide ? apply("and.b64", -(1 << 29)) : apply("and.b32", -(1 << 13));
    add(reduced_precision, fmt::format("{} keeps {} bits", opcode_, wide ? 24 : 11), std::move(replacement));
  }

  const Statement& statement_;
  std::string_view opcode_;
  std::vector<Mutation> all_;
};

void move_labels(Operand& operand, std::uint32_t after, std::uint32_t by) {
  if (operand.kind == Operand::Kind::label && operand.index > after) operand.index += by;
  for (Operand& part : operand.parts) move_labels(part, after, by);
}

}  // namespace

std::vector<Mutation> mutations(const Statement& statement) { return Mutator(statement).run(); }

void plant(Function& function, std::uint32_t at, const Mutation& mutation) {
  std::vector<Statement>& body = function.body;
  body.insert(body.erase(body.begin() + at), mutation.replacement.begin(), mutation.replacement.end());
  for (Statement& statement : body) {
    for (Operand& operand : statement.operands) move_labels(operand, at, mutation.replacement.size() - 1);
  }
}

}  // namespace warpcheck::ptx

#include "executor/ptx/mutation.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace warpcheck::executor::ptx {
namespace {

using Renamings = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// The mutations of one statement.
class Mutator {
 public:
  Mutator(const Statement& statement, const Mutation& place, std::vector<Mutation>& all)
      : statement_(statement), opcode_(statement.opcode), place_(place), all_(all) {}

  void run() {
    if (is({"setp"})) {
      if (!is_floating())
        rename("off-by-one bound", {{".lt.", ".le."}, {".le.", ".lt."}, {".gt.", ".ge."}, {".ge.", ".gt."}});
      rename(
          "flipped comparison",
          {{".lt", ".ge"}, {".le", ".gt"}, {".gt", ".le"}, {".ge", ".lt"}, {".eq", ".ne"}, {".ne", ".eq"}});
    }
    if (is({"bar", "barrier"}) && !has(".red")) drop("dropped barrier");
    if (is({"membar", "fence"})) drop("dropped fence");
    if (is({"st", "red"}) && !has(".param")) drop("dropped store");
    if (is({"atom", "red"})) lose_atomicity();
    if (is({"sub", "div", "rem", "selp"})) swap(1, 2);
    if (is({"mad", "fma"}) && !has(".wide")) swap(2, 3);
    if (is({"add", "sub", "min", "max"}) && !has(".cc")) {
      rename("changed operator", {{"add.", "sub."}, {"sub.", "add."}, {"min.", "max."}, {"max.", "min."}});
    }
    if (is({"mul", "mad", "shl"}) && !has(".hi")) {
      rename("index cut to 32 bits",
             {{".wide.s32", ".lo.s32"}, {".wide.u32", ".lo.u32"}, {".s64", ".s32"}, {".b64", ".b32"}});
    }
    if (is({"add", "sub", "mul", "mad", "fma", "div", "rem", "min", "max", "setp", "selp", "mov", "shl",
            "shr", "and"})) {
      change_constants();
    }
    if (is({"add", "sub", "mul", "fma", "div", "sqrt"})) reduce_precision();
  }

 private:
  [[nodiscard]] bool is(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, opcode_.substr(0, opcode_.find('.'))) != 0;
  }
  [[nodiscard]] bool has(std::string_view part) const { return opcode_.find(part) != std::string_view::npos; }
  [[nodiscard]] bool is_floating() const { return has(".f") || has(".bf"); }

  void add(std::string_view kind, std::string change, std::vector<Statement> replacement) {
    all_.push_back({kind, std::move(change), place_.function, place_.statement, std::move(replacement)});
  }

  // By the first pair that applies.
  void rename(std::string_view kind, Renamings renamings) {
    for (const auto& [from, to] : renamings) {
      if (!has(from)) continue;
      Statement changed = statement_;
      changed.opcode.replace(opcode_.find(from), from.size(), to);
      return add(kind, fmt::format("{} becomes {}", opcode_, changed.opcode), {changed});
    }
  }

  void drop(std::string_view kind) {
    add(kind, fmt::format("{} is left out", opcode_),
        {{.location = statement_.location, .labelled = statement_.labelled}});
  }

  // The executor takes .weak on an atomic as a plain read and write.
  void lose_atomicity() {
    Statement changed = statement_;
    for (const std::string_view order : {".relaxed", ".acquire", ".release", ".acq_rel"}) {
      if (has(order)) changed.opcode.erase(opcode_.find(order), order.size());
    }
    changed.opcode.insert(opcode_.find('.'), ".weak");
    add("lost atomic", fmt::format("{} becomes a plain read and write", opcode_), {changed});
  }

  void swap(std::size_t first, std::size_t second) {
    if (statement_.operands.size() <= second) return;
    Statement changed = statement_;
    Operand& a = changed.operands[first];
    Operand& b = changed.operands[second];
    if (a.kind == b.kind && a.index == b.index && a.value == b.value) return;
    std::swap(a, b);
    add("swapped operands",
        fmt::format("operands {} and {} of {} change places", first + 1, second + 1, opcode_), {changed});
  }

  void change_constants() {
    for (std::size_t n = 1; n < statement_.operands.size(); ++n) {
      Statement changed = statement_;
      Operand& operand = changed.operands[n];
      if (operand.kind == Operand::Kind::integer && !is_floating() && !has(".pred") &&
          operand.value != INT64_MAX) {
        ++operand.value;
        add("changed constant", fmt::format("{} becomes {} in {}", operand.value - 1, operand.value, opcode_),
            {changed});
      } else if (operand.kind == Operand::Kind::float32 || operand.kind == Operand::Kind::float64) {
        const double value = operand.kind == Operand::Kind::float64
                                 ? std::bit_cast<double>(operand.value)
                                 : std::bit_cast<float>(static_cast<std::uint32_t>(operand.value));
        const double other = value == 0 || value * 2 == value || value != value ? 1 : value * 2;
        operand.kind = Operand::Kind::float64;
        operand.value = std::bit_cast<std::int64_t>(other);
        if (is_floating())
          add("changed constant", fmt::format("{:g} becomes {:g} in {}", value, other, opcode_), {changed});
      }
    }
  }

  // To the digits of TF32, or of float32.
  void reduce_precision() {
    const bool wide = opcode_.ends_with(".f64");
    if ((!wide && !opcode_.ends_with(".f32")) || statement_.operands.empty()) return;
    const Operand& result = statement_.operands[0];
    const Statement cut{
        .opcode = wide ? "and.b64" : "and.b32",
        .operands = {result, result, {.kind = Operand::Kind::integer, .value = -(1 << (wide ? 29 : 13))}},
        .guard = statement_.guard,
        .location = statement_.location};
    add("reduced precision", fmt::format("{} keeps {} bits", opcode_, wide ? 24 : 11), {statement_, cut});
  }

  const Statement& statement_;
  std::string_view opcode_;
  const Mutation& place_;
  std::vector<Mutation>& all_;
};

void move_labels(Operand& operand, std::uint32_t after, std::uint32_t by) {
  if (operand.kind == Operand::Kind::label && operand.index > after) operand.index += by;
  for (Operand& part : operand.parts) move_labels(part, after, by);
}

}  // namespace

std::vector<Mutation> mutations(const Module& module) {
  std::vector<Mutation> all;
  for (Mutation place; place.function < module.functions.size(); ++place.function) {
    const std::vector<Statement>& body = module.functions[place.function].body;
    for (place.statement = 0; place.statement < body.size(); ++place.statement) {
      Mutator(body[place.statement], place, all).run();
    }
  }
  return all;
}

Module mutated(Module module, const Mutation& mutation) {
  std::vector<Statement>& body = module.functions[mutation.function].body;
  body.insert(body.erase(body.begin() + mutation.statement), mutation.replacement.begin(),
              mutation.replacement.end());
  for (Statement& statement : body) {
    for (Operand& operand : statement.operands)
      move_labels(operand, mutation.statement, mutation.replacement.size() - 1);
  }
  return module;
}

}  // namespace warpcheck::executor::ptx

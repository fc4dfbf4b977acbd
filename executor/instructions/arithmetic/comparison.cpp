// Comparison and selection (§9.7.6, §9.7.7).
#include "executor/instructions/arithmetic/rounding.h"
#include "executor/instructions/common.h"
#include "executor/machine/grid/launch.h"
#include "executor/machine/tally.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using std::uint32_t;

// Every comparison is one of these, perhaps with its operands swapped and its result inverted.
enum class Relation : std::uint8_t { equal, less, less_or_equal, less_or_greater, unordered };

struct Comparison {
  Relation relation;
  bool swapped;
  bool inverted;
};

Comparison take_comparison(Form& form, bool floating) {
  using enum Relation;
  constexpr std::array<Comparison, 14> of_floats{{{equal, false, false},
                                                  {less_or_greater, false, false},
                                                  {less, false, false},
                                                  {less_or_equal, false, false},
                                                  {less, true, false},
                                                  {less_or_equal, true, false},
                                                  {less_or_greater, false, true},
                                                  {equal, false, true},
                                                  {less_or_equal, true, true},
                                                  {less, true, true},
                                                  {less_or_equal, false, true},
                                                  {less, false, true},
                                                  {unordered, false, true},
                                                  {unordered, false, false}}};
  constexpr std::array<Comparison, 6> of_integers{{{equal, false, false},
                                                   {equal, false, true},
                                                   {less, false, false},
                                                   {less, true, true},
                                                   {less, true, false},
                                                   {less, false, true}}};
  if (floating) {
    return of_floats.at(form.require(
        {"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"}));
  }
  const int index = form.require({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
  return of_integers.at(index < 6 ? index : index - 4);
}

// A mode of 1 inverts.
template <Relation R, class T>
bool related(T a, T b, Mode mode) {
  const bool holds = R == Relation::equal             ? a == b
                     : R == Relation::less            ? a < b
                     : R == Relation::less_or_equal   ? a <= b
                     : R == Relation::less_or_greater ? (a < b) != (a > b)
                                                      : (a < b) == (a >= b);
  return holds != mode.has(1);
}

template <Relation R, class T>
using Relating = Lanewise<related<R, T>, computed_taint>;

template <Relation R, class T>
void run_comparison(Warp& warp, const Instruction& instruction, Mask lanes) {
  Relating<R, T>::run(warp, instruction, lanes);
  if (Tally* tally = warp.launch.tally) tally->compared(warp.registers, instruction, lanes);
}

template <Relation R, class T>
Op comparing() {
  return Relating<R, T>::describe(Tuned<run_comparison<R, T>>::pick());
}

Op relation_op(Relation relation, Type type) {
  using enum Relation;
  if (!is_float(type)) {
    return for_integers(type, [&]<class T>(T) {
      return relation == equal ? comparing<equal, std::make_unsigned_t<T>>() : comparing<less, T>();
    });
  }
  return for_floats(type, [&]<class T>(T) {
    return std::array{comparing<equal, T>(), comparing<less, T>(), comparing<less_or_equal, T>(),
                      comparing<less_or_greater, T>(), comparing<unordered, T>()}
        .at(static_cast<int>(relation));
  });
}

float flush(float a) { return flushed(a, {flag::ftz}); }

constexpr uint32_t upper_half = 1;

float half_as_float(uint32_t word, Mode mode) {
  const double value = widen(mode.has(upper_half) ? word >> 16 : word, type_in(mode));
  return mode.has(flag::ftz) && std::abs(value) < 0x1p-14 ? 0 : static_cast<float>(value);
}

// The comparison of operands 1 and 2: one predicate for each element.
std::vector<Reg> compare(Form& form, Type type) {
  const Comparison comparison = take_comparison(form, is_float(type));
  const uint32_t ftz = form.take("ftz") ? flag::ftz : 0;
  const Type element = element_of(type);
  const bool is_half = element == Type::f16 || element == Type::bf16;
  std::vector<Reg> results;
  for (uint32_t part = 0; part < (element == type ? 1 : 2); ++part) {
    const auto read = [&](std::size_t n) {
      const std::vector value{form.source(n, type)};
      if (is_half) return form.compute(cold<half_as_float>(), value, with_type(ftz | part, element));
      return ftz != 0 && type == Type::f32 ? form.compute(hot<flush>(), value) : value[0];
    };
    const Reg a = read(comparison.swapped ? 2 : 1);
    const Reg b = read(comparison.swapped ? 1 : 2);
    results.push_back(form.compute(relation_op(comparison.relation, is_half ? Type::f32 : type), {a, b},
                                   comparison.inverted ? 1 : 0));
    form.last().compares = is_half ? Type::f32 : type;
  }
  return results;
}

// Applies .and, .or or .xor with operand 3.
void combine(Form& form, std::vector<Reg>& predicates) {
  const int logic = form.choose({"and", "or", "xor"});
  if (logic < 0) return;
  const Op op = std::array{conjunction, disjunction, exclusive_or}.at(logic)(Type::pred);
  const Reg other = form.source(3, Type::pred);
  for (Reg& predicate : predicates) predicate = form.compute(op, {predicate, other});
}

void decode_setp(Form& form) {
  std::vector<Reg> results = compare(form, form.type());
  const auto targets = form.elements(0);
  if (targets.size() > results.size()) results.push_back(form.compute(predicate_not(), results));
  if (targets.size() != results.size()) throw Unsupported();
  combine(form, results);
  for (std::size_t n = 0; n < results.size(); ++n) form.assign(targets[n], results[n], Type::pred);
}

template <class T>
T select(T a, T b, bool first) {
  return first ? a : b;
}

// Only the chosen operand counts: compilers load both ahead of time.
Taint selected_taint(const Registers& registers, const Instruction& instruction) {
  const Mask first = registers.predicate(instruction.source(2));
  Taint taint = registers.taint(instruction.source(0)) & first;
  taint |= registers.taint(instruction.source(1)) & ~first;
  return taint |= registers.taint(instruction.source(2)).computed();
}

Op selection(Type type) {
  Op op = for_words(type, []<class T>(T) { return hot<select<T>, selected_taint>(); });
  op.result = op.sources[0] = op.sources[1] = type;
  return op;
}

uint32_t bits_for_true(Type type, bool pair) {
  if (!is_float(type)) return pair ? 0xFFFF : UINT32_MAX;
  return type == Type::f32 ? std::bit_cast<uint32_t>(1.0F) : narrow(1, element_of(type));
}

void decode_set(Form& form) {
  const Type type = form.type();
  std::vector<Reg> results = compare(form, form.type());
  combine(form, results);
  Reg value = 0;
  for (std::size_t n = 0; n < results.size(); ++n) {
    const Reg truth = form.constant(type, bits_for_true(type, results.size() == 2) << (16 * n));
    const Reg part = form.compute(selection(type), {truth, form.constant(type, 0), results[n]});
    value = n == 0 ? part : form.compute(exclusive_or(type), {value, part});
  }
  form.assign(value, type);
}

void decode_slct(Form& form) {
  const Type type = form.type();
  const Type tested = form.type();
  Reg c = form.source(3, tested);
  if (form.take("ftz")) c = form.compute(hot<flush>(), std::vector{c});
  const Reg zero = form.constant(tested, 0);
  const Reg first = is_float(tested) ? form.compute(relation_op(Relation::less_or_equal, tested), {zero, c})
                                     : form.compute(relation_op(Relation::less, tested), {c, zero}, 1);
  form.assign(form.compute(selection(type), {form.source(1, type), form.source(2, type), first}), type);
}

}  // namespace

Family comparison_family() {
  return {"Comparison and selection",
          {{"setp", decode_setp},
           {"set", decode_set},
           {"selp", [](Form& form) { form.apply(selection(form.type())); }},
           {"slct", decode_slct}}};
}

}  // namespace warpcheck::executor

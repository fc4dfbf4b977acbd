#include "executor/decode/form.h"

#include <algorithm>

#include "executor/machine/grid/launch.h"
#include "ptx/parse/declarations.h"

namespace warpcheck::executor {
namespace {

using ptx::Operand;
using ptx::Space;
using ptx::Type;

// An address in the local space: `immediate` bytes into the part `mode` of the current frame.
void locate_in_frame(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Address start = Stack::address(warp.paths.current.depth, static_cast<Frame::Part>(instruction.mode));
  PerLane<std::uint32_t> addresses;
  addresses.fill(static_cast<std::uint32_t>(start + instruction.immediate));
  warp.registers.set(instruction.result(), lanes, addresses);
  warp.registers.clean(instruction.result(), lanes);
}

std::uint64_t sign_bits(Type type) {
  if (type == Type::f16x2 || type == Type::bf16x2) return 0x80008000;
  return std::uint64_t{1} << (8 * size_of(type) - 1);
}

Type type_with(Width width) {
  return width == Width::predicate ? Type::pred : width == Width::word ? Type::b32 : Type::b64;
}

}  // namespace

Form::Form(Draft& draft, Symbols& symbols, const ptx::Statement& statement)
    : draft(draft), symbols(symbols), statement_(statement) {
  std::string_view rest = statement.opcode.text();
  name_ = rest.substr(0, rest.find('.'));
  for (rest.remove_prefix(name_.size()); !rest.empty(); rest.remove_prefix(modifiers_.back().size())) {
    rest.remove_prefix(1);
    modifiers_.push_back(rest.substr(0, rest.find('.')));
  }
}

bool Form::take(std::string_view modifier) { return choose({modifier}) == 0; }

int Form::choose(std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find_first_of(modifiers_, choices);
  if (found == modifiers_.end()) return -1;
  const auto index = static_cast<int>(std::ranges::find(choices, *found) - choices.begin());
  modifiers_.erase(found);
  return index;
}

int Form::require(std::initializer_list<std::string_view> choices) {
  const int index = choose(choices);
  if (index < 0) throw Unsupported();
  return index;
}

Type Form::type() {
  for (const std::string_view modifier : modifiers_) {
    if (const auto type = ptx::type_named(modifier); type && take(modifier)) return *type;
  }
  throw Unsupported();
}

Space Form::space() {
  for (const std::string_view modifier : modifiers_) {
    if (const auto space = ptx::space_named(modifier); space && take(modifier)) return *space;
  }
  return Space::generic;
}

const Operand& Form::operand(std::size_t n) const {
  if (n >= operand_count()) throw Unsupported();
  return statement_.operands[n];
}

std::span<const Operand> Form::elements(std::size_t n, std::size_t count) const {
  const Operand& whole = operand(n);
  const bool several = whole.kind == Operand::Kind::list || whole.kind == Operand::Kind::pair;
  const std::span<const Operand> parts = several ? std::span(whole.parts) : std::span(&whole, 1);
  if (parts.empty() || (count != 0 && parts.size() != count)) throw Unsupported();
  return parts;
}

std::int64_t Form::literal(std::size_t n) const {
  if (operand(n).kind != Operand::Kind::integer) throw Unsupported();
  return operand(n).value;
}

Reg Form::source(const Operand& operand, Type type) {
  const Reg value = unnegated(operand, type);
  if (!operand.negated) return value;
  if (type == Type::pred) return compute(predicate_not(), std::vector{value});
  return compute(exclusive_or(type), {value, constant(type, sign_bits(type))});
}

Reg Form::unnegated(const Operand& operand, Type type) {
  const Width width = width_of(type);
  switch (operand.kind) {
    case Operand::Kind::reg: {
      const Reg value = symbols.value_of(operand.index);
      const Width held = draft.values[value].width;
      if (operand.value != 0) throw Unsupported();
      if (held == width) return value;
      if (held != Width::double_word || width != Width::word) throw Unsupported();
      return compute(to_word_from(Type::b64), std::vector{value});
    }
    case Operand::Kind::integer:
    case Operand::Kind::float32:
    case Operand::Kind::float64:
      return constant(type, ptx::literal_bits(operand, type));
    case Operand::Kind::variable:
    case Operand::Kind::module_variable:
      return address_of(symbols.place(operand), operand.value, width);
    case Operand::Kind::function:
      return constant(type, function_address(operand.index));
    case Operand::Kind::name:
      if (const auto value = special_register(draft, operand.name, width)) return *value;
      throw Unsupported("the register " + operand.name);
    default:
      throw Unsupported();
  }
}

Reg Form::address_of(const Placement& placement, std::int64_t offset, Width width) {
  const std::uint64_t at = placement.at + offset;
  if (width == Width::predicate) throw Unsupported();
  if (placement.kind == Placement::Kind::absolute) return draft.constant(width, at);
  if (placement.kind == Placement::Kind::kernel_parameter) {
    draft.program.addresses_parameters = true;
    const auto read = [](const Warp& warp, int, std::uint64_t n) {
      return warp.launch.config.parameter_address + n;
    };
    return draft.fixed(width, {.read = read, .argument = at});
  }
  const Reg address = temporary(Type::u32);
  Instruction& step = add_step(locate_in_frame, {address}, {});
  step.mode = placement.kind == Placement::Kind::local ? Frame::locals : Frame::parameters;
  step.immediate = static_cast<std::int64_t>(at);
  return width == Width::word ? address : compute(to_double_word(false), std::vector{address});
}

Pointer Form::pointer(std::size_t n, Space space) {
  const Operand& brackets = operand(n);
  if (brackets.kind != Operand::Kind::address || brackets.parts.size() != 1) throw Unsupported();
  const Operand& base = brackets.parts[0];
  Pointer pointer{.offset = brackets.value, .space = space};
  if (space == Space::param) pointer.space = symbols.function().entry ? Space::constant : Space::local;
  if (base.kind == Operand::Kind::variable || base.kind == Operand::Kind::module_variable) {
    const Placement placement = symbols.place(base);
    pointer.space = placement.space;
    const bool windowed = pointer.space == Space::shared || pointer.space == Space::local;
    pointer.base = address_of(placement, 0, windowed ? Width::word : Width::double_word);
  } else {
    const bool is_word =
        base.kind == Operand::Kind::reg && draft.values[symbols.value_of(base.index)].width == Width::word;
    if (is_word && pointer.space == Space::constant) throw Unsupported("a 32-bit address of constant memory");
    pointer.base = source(base, is_word ? Type::u32 : Type::u64);
  }
  if (pointer.space == Space::generic || pointer.space == Space::global)
    draft.addresses.push_back(pointer.base);
  return pointer;
}

Instruction& Form::add_step(Handler run, std::vector<Reg> results, const std::vector<Reg>& sources) {
  Step& step = draft.steps.emplace_back();
  step.instruction = {.run = run,
                      .location = statement_.location,
                      .results = static_cast<std::uint8_t>(results.size()),
                      .sources = static_cast<std::uint8_t>(sources.size())};
  step.operands = std::move(results);
  step.operands.insert(step.operands.end(), sources.begin(), sources.end());
  return step.instruction;
}

void Form::guard(Instruction& instruction) {
  if (!statement_.guard) return;
  if (statement_.guard->kind != Operand::Kind::reg) throw Unsupported();
  instruction.guard = symbols.value_of(statement_.guard->index);
  if (draft.values[instruction.guard].width != Width::predicate) throw Unsupported();
  instruction.guarded = true;
  instruction.guard_negated = statement_.guard->negated;
}

std::vector<Reg> Form::sources_for(const Op& op) {
  if (operand_count() != op.arity + 1U) throw Unsupported();
  std::vector<Reg> sources(op.arity);
  for (std::size_t n = 0; n < op.arity; ++n) sources[n] = source(n + 1, op.sources[n]);
  return sources;
}

Reg Form::compute(const Op& op, std::vector<Reg> sources, std::uint32_t mode) {
  if (sources.size() != op.arity) throw Unsupported();
  for (std::size_t n = 0; n < op.arity; ++n) {
    if (draft.values[sources[n]].width != width_of(op.sources[n])) throw Unsupported();
  }
  const Reg result = temporary(op.result);
  add_step(op.run, {result}, sources).mode = mode;
  return result;
}

Instruction& Form::emit(Handler run, std::vector<Reg> results, const std::vector<Reg>& sources) {
  Instruction& instruction = add_step(run, std::move(results), sources);
  guard(instruction);
  return instruction;
}

void Form::assign(const Operand& target, Reg value, Type type) {
  if (target.kind == Operand::Kind::sink) return;
  if (target.kind != Operand::Kind::reg) throw Unsupported();
  const Reg named = symbols.value_of(target.index);
  if (draft.values[named].width == Width::double_word && draft.values[value].width == Width::word) {
    value = compute(to_double_word(is_signed(type)), std::vector{value});
  }
  assign_value(named, value);
}

void Form::assign_value(Reg target, Reg value) {
  const Width width = draft.values[target].width;
  if (width != draft.values[value].width) throw Unsupported();
  if (draft.values[value].kind == Value::Kind::temporary) {
    Step& step = draft.steps.back();
    const std::span results(step.operands.data(), step.instruction.results);
    if (const auto slot = std::ranges::find(results, value); slot != results.end()) {
      *slot = target;
      return guard(step.instruction);
    }
  }
  emit(copy_of(type_with(width)).run, {target}, {value});
}

}  // namespace warpcheck::executor

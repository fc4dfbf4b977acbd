#include "executor/decode/symbols.h"

#include <algorithm>
#include <set>
#include <utility>

#include "executor/machine/addresses.h"
#include "ptx/analysis/fragment_registers.h"
#include "ptx/analysis/whole_numbers.h"
#include "ptx/ptxas/local_variables.h"

namespace warpcheck::executor {
namespace {

using ptx::Operand;
using ptx::Space;

// A slot has as much room after its start.
constexpr std::uint64_t largest_in_slot = slot_start(0) / 2;

ByteRange append(std::uint32_t& end, const ptx::Variable& variable) {
  const std::uint64_t offset = (std::uint64_t{end} + variable.alignment - 1) & ~(variable.alignment - 1ULL);
  if (offset + variable.size > largest_in_slot) {
    throw Unsupported("room for the variable " + readable_name(variable.name));
  }
  end = offset + variable.size;
  return {offset, variable.size};
}

// The least that a matrix descriptor can describe.
constexpr std::uint32_t smallest_tile = 256;

void give_address(const Program& program, SharedVariable& variable, std::uint32_t slot) {
  const bool may_be_tile =
      program.has_wgmma && (slot == dynamic_shared_slot || variable.size >= smallest_tile);
  variable.address =
      may_be_tile ? shared_period + variable.offset : slot_start(slot) + variable.offset % shared_period;
}

// Tiles lie as far apart as a descriptor's addresses allow, so that an overrun of one falls in a gap and not
// in the next. Gives the sum of the gaps before the tile at `offset`.
std::uint32_t gaps_before(const ptx::Module& module, const ptx::SharedLayout& layout, std::uint64_t offset) {
  constexpr std::uint64_t described = 256 << 10;
  constexpr std::uint64_t most_used = 228 << 10;
  const bool has_dynamic = std::ranges::any_of(module.variables, [](const ptx::Variable& variable) {
    return variable.space == Space::shared && variable.external;
  });
  const std::uint64_t used = has_dynamic ? most_used : std::min(shared_period + layout.size, most_used);
  std::uint64_t tiles = 0;
  std::uint64_t earlier = 0;
  for (const auto& [variable, start] : layout.offsets) {
    tiles += variable->size >= smallest_tile ? 1 : 0;
    earlier += variable->size >= smallest_tile && start < offset ? 1 : 0;
  }
  return earlier == 0 ? 0 : (described - used) / tiles / shared_period * shared_period * earlier;
}

}  // namespace

std::uint32_t add_shared(Program& program, SharedVariable variable) {
  const auto slot = static_cast<std::uint32_t>(program.shared.size());
  if (slot == (program.maps_shared ? slot_of(1U << rank_shift) : small_slots))
    throw Unsupported("room for so many shared variables");
  give_address(program, variable, slot);
  program.shared.push_back(std::move(variable));
  return slot;
}

Symbols::Symbols(Draft& draft, std::span<const Address> addresses, std::uint32_t kernel)
    : draft_(draft),
      module_(*draft.program.module),
      addresses_(addresses),
      shared_(ptx::lay_out_shared(module_, kernel)) {
  draft.program.shared.resize(dynamic_shared_slot + 1);
  draft.program.shared[dynamic_shared_slot].name = "the dynamic shared array";
  draft.program.shared[dynamic_shared_slot].offset = std::min(shared_.dynamic, largest_in_slot);
  draft.program.static_shared = std::min(shared_.size, largest_in_slot);
  survey(kernel);
  routine_of(kernel);
}

// What decides how shared memory is addressed, and so must be known before any statement is decoded.
void Symbols::survey(std::uint32_t kernel) {
  Program& program = draft_.program;
  const ptx::Function& own = module_.functions[kernel];
  program.knows_clusters = own.required_cluster || own.explicit_cluster;
  for (const std::uint32_t function : ptx::reachable_functions(module_, kernel)) {
    for (const ptx::Statement& statement : module_.functions[function].body) {
      program.has_wgmma |= statement.is(ptx::op::wgmma);
      program.maps_shared |= statement.is(ptx::op::mapa);
      program.knows_clusters |= statement.is(ptx::op::barrier) && statement.has(ptx::mod::cluster);
    }
  }
  program.knows_clusters |= program.maps_shared;
  program.asynchronous = program.has_wgmma || program.knows_clusters;
}

std::uint32_t Symbols::routine_of(std::uint32_t function) {
  std::vector<Routine>& routines = draft_.program.routines;
  const auto [entry, added] = routines_.try_emplace(function, routines.size());
  if (added) routines.push_back({.function = function});
  return entry->second;
}

void Symbols::add_indirect_routines() {
  if (std::exchange(indirect_routines_, true)) return;
  for (const std::uint32_t function : ptx::addressed_functions(module_)) routine_of(function);
}

void Symbols::enter(std::size_t index) {
  Routine& routine = draft_.program.routines[index];
  function_ = &module_.functions[routine.function];
  const std::vector<ptx::Variable>& variables = function_->variables;
  values_.assign(function_->registers.size(), std::nullopt);
  used_whole_ = ptx::bytes_used_whole(*function_);
  fragment_registers_.clear();
  // A debug build keeps fragments in memory, and ptxas then waits for each wgmma itself.
  if (draft_.program.has_wgmma && !module_.debug) {
    for (const std::uint32_t reg : ptx::fragment_registers(*function_))
      fragment_registers_[reg] = draft_.program.fragment_registers++;
  }
  carry_.reset();
  placements_.assign(variables.size(), std::nullopt);

  const bool entry = function_->entry;
  std::uint32_t& end = entry ? draft_.program.parameter_bytes : routine.parameter_bytes;
  const auto place_all = [&](const std::vector<std::uint32_t>& all, std::vector<ByteRange>& ranges) {
    for (const std::uint32_t n : all) {
      const ByteRange range = ranges.emplace_back(append(end, variables[n]));
      placements_[n] = {entry ? Placement::Kind::kernel_parameter : Placement::Kind::parameter, range.offset,
                        range.size, entry ? Space::constant : Space::local};
    }
  };
  place_all(function_->parameters, routine.parameters);
  place_all(function_->results, routine.results);
  place_call_parameters(routine.parameter_bytes, routine.parameter_bytes);
  for (std::size_t n = 0; n < variables.size(); ++n) {
    if (variables[n].space != Space::local) continue;
    const ByteRange range = append(routine.local_bytes, variables[n]);
    placements_[n] = {Placement::Kind::local, range.offset, range.size, Space::local};
  }
  routine.machine_frame = machine_frame();
  spread_locals(routine);
}

// A function that the machine code does not list was inlined by ptxas.
std::optional<std::uint32_t> Symbols::machine_frame() const {
  const auto& frames = module_.machine_code->frames;
  const std::string& kernel = draft_.program.kernel().name;
  if (!frames.contains(kernel)) return std::nullopt;
  return ptx::number_of(frames, '$' + kernel + '$' + function_->name)
      .value_or(ptx::number_of(frames, function_->name).value_or(0));
}

// Gives each local variable a range of addresses to itself, aligned as on a GPU where that is known.
void Symbols::spread_locals(Routine& routine) {
  local_addresses_.clear();
  const std::map<std::uint32_t, std::uint32_t> offsets = ptx::local_variable_offsets(*function_);
  std::set<std::uint32_t> starts{0};
  for (const auto& [statement, offset] : offsets) starts.insert(offset);
  if (offsets.empty() || starts.size() * local_gap > largest_in_slot) return;
  // A stack starts at a multiple of 16, and a frame is one of 8. It may hold spills too, at a place unknown.
  const bool known = function_->entry && routine.machine_frame == (routine.local_bytes + 7) / 8 * 8;
  const std::uint32_t skew = known ? *routine.machine_frame % 16 : 0;
  if (starts.size() == 1 && skew == 0) return;
  for (const std::uint32_t offset : starts) {
    if (!routine.locals.empty()) routine.locals.back().size = offset - routine.locals.back().offset;
    const auto start = static_cast<std::uint32_t>(skew + offset + routine.locals.size() * local_gap);
    routine.locals.push_back({start, offset, routine.local_bytes - offset});
  }
  for (const auto& [statement, offset] : offsets) {
    local_addresses_[statement] = std::ranges::find(routine.locals, offset, &LocalVariable::offset)->start;
  }
}

std::optional<ptx::Statement> Symbols::relocated(std::uint32_t statement) const {
  const auto found = local_addresses_.find(statement);
  if (found == local_addresses_.end()) return std::nullopt;
  ptx::Statement moved = function_->body[statement];
  moved.operands[2].value = found->second;
  return moved;
}

// Each call declares parameters of its own. They take the place of those that are mentioned no more.
void Symbols::place_call_parameters(std::uint32_t start, std::uint32_t& end) {
  const auto for_each_mention = [&](const auto& visit) {
    for (std::size_t at = 0; at < function_->body.size(); ++at) {
      for (const Operand& operand : function_->body[at].operands) {
        for_each_part(operand, Operand::Kind::variable, [&](std::uint32_t n) {
          if (function_->variables[n].space == Space::param && !placements_[n]) visit(at, n);
        });
      }
    }
  };
  std::vector<std::size_t> last(placements_.size());
  for_each_mention([&](std::size_t at, std::uint32_t n) { last[n] = at; });
  std::uint32_t cursor = start;
  std::size_t busy_until = 0;
  for_each_mention([&](std::size_t at, std::uint32_t n) {
    if (at > busy_until) cursor = start;
    const ByteRange range = append(cursor, function_->variables[n]);
    placements_[n] = {Placement::Kind::parameter, range.offset, range.size, Space::local};
    busy_until = std::max(busy_until, last[n]);
    end = std::max(end, cursor);
  });
}

Reg Symbols::value_of(std::uint32_t reg) {
  std::optional<Reg>& value = values_[reg];
  if (!value) value = draft_.add_value(width_of(function_->registers[reg]), Value::Kind::named);
  return *value;
}

std::uint32_t Symbols::bytes_used_whole(const Operand& operand) const {
  return operand.kind == Operand::Kind::reg ? used_whole_[operand.index] : 0;
}

std::optional<std::uint32_t> Symbols::fragment_register(std::uint32_t reg) const {
  const auto found = fragment_registers_.find(reg);
  return found != fragment_registers_.end() ? std::optional(found->second) : std::nullopt;
}

Reg Symbols::carry() {
  if (!carry_) carry_ = draft_.add_value(Width::predicate, Value::Kind::named);
  return *carry_;
}

Placement Symbols::place_shared(const ptx::Variable& variable) {
  Program& program = draft_.program;
  const auto set_apart = [&](SharedVariable& placed) {
    if (slot_of(placed.address) == 0) placed.address += gaps_before(module_, shared_, placed.offset);
  };
  std::uint32_t slot = dynamic_shared_slot;
  if (variable.external) {
    program.shared[slot].name = readable_name(variable.name);
    give_address(program, program.shared[slot], slot);
    set_apart(program.shared[slot]);
  } else if (const auto known = shared_slots_.find(&variable); known != shared_slots_.end()) {
    slot = known->second;
  } else {
    const std::uint64_t offset = shared_.offsets.at(&variable);
    if (offset + variable.size > largest_in_slot)
      throw Unsupported("room for the variable " + readable_name(variable.name));
    slot = shared_slots_[&variable] =
        add_shared(program, {readable_name(variable.name), static_cast<std::uint32_t>(offset),
                             static_cast<std::uint32_t>(variable.size)});
    set_apart(program.shared[slot]);
  }
  return {Placement::Kind::absolute, program.shared[slot].address, variable.size, Space::shared};
}

Placement Symbols::place(const Operand& operand) {
  const bool own = operand.kind == Operand::Kind::variable;
  if (own && placements_[operand.index]) return *placements_[operand.index];
  const ptx::Variable& variable = (own ? function_->variables : module_.variables)[operand.index];
  if (variable.space == Space::shared) return place_shared(variable);
  const Address address = own ? 0 : addresses_[operand.index];
  if (address == 0) throw Unsupported("the definition of the variable " + readable_name(variable.name));
  std::vector<Address>& named = draft_.program.variables;
  if (std::ranges::count(named, address) == 0) named.push_back(address);
  return {Placement::Kind::absolute, address, variable.size, variable.space};
}

}  // namespace warpcheck::executor

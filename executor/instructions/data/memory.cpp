// Loads and stores (§9.7.9.8–11).
#include "executor/instructions/arithmetic/fours.h"
#include "executor/instructions/data/bulk.h"
#include "executor/instructions/data/transfer.h"
#include "executor/instructions/table.h"
#include "executor/machine/access/plain_access.h"

namespace warpcheck::executor {
namespace {

using ptx::Operand;
using ptx::Type;

template <class T, std::size_t Count>
void run_load(Warp& warp, const Instruction& instruction, Mask lanes) {
  Parcel parcel;
  plain_load<Count * sizeof(T)>(warp, instruction, lanes, parcel);
  if constexpr (Count == 4 && sizeof(T) == 4) {
    if (lanes == all_lanes && !parcel.tainted)
      return unpack_fours(warp.registers, instruction.operands, parcel);
  }
  unpack<T>(warp.registers, instruction, lanes, parcel, {instruction.operands, Count});
}

// Most of a tiled kernel's accesses. The bytes go straight to their register.
template <class W>
void run_shared_load(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Reg result = instruction.result();
  if (lanes != all_lanes || !load_densely<sizeof(W), Pointing::to_shared_by_word>(
                                warp, instruction, all_lanes, warp.registers.words<std::byte>(result))) {
    return Tuned<run_load<W, 1>>::pick()(warp, instruction, lanes);
  }
  warp.registers.clean(result, all_lanes);
}

template <class T, std::size_t Count>
void run_store(Warp& warp, const Instruction& instruction, Mask lanes) {
  Parcel parcel;
  if (Count != 4 || sizeof(T) != 4 || !pack_fours(warp.registers, lanes, instruction.operands + 1, parcel))
    pack<T>(warp.registers, lanes, {instruction.operands + 1, Count}, parcel);
  plain_store<Count * sizeof(T)>(warp, instruction, lanes, parcel);
}

template <class T, std::size_t Count>
Handler handler_for(bool stores) {
  if constexpr (Count * sizeof(T) > max_access_size) {
    throw Unsupported();
  } else {
    return stores ? Tuned<run_store<std::make_unsigned_t<T>, Count>>::pick()
                  : Tuned<run_load<T, Count>>::pick();
  }
}

template <class T>
Handler handler_for(bool stores, std::uint32_t count) {
  if (count > 4) throw Unsupported();
  return count == 1   ? handler_for<T, 1>(stores)
         : count == 2 ? handler_for<T, 2>(stores)
                      : handler_for<T, 4>(stores);
}

Handler handler_for(bool stores, std::uint32_t count, Type type) {
  switch (size_of(type)) {
    case 1:
      return is_signed(type) ? handler_for<std::int8_t>(stores, count)
                             : handler_for<std::uint8_t>(stores, count);
    case 2:
      return is_signed(type) ? handler_for<std::int16_t>(stores, count)
                             : handler_for<std::uint16_t>(stores, count);
    case 4:
      return handler_for<std::uint32_t>(stores, count);
    case 8:
      return handler_for<std::uint64_t>(stores, count);
    default:
      throw Unsupported();
  }
}

// The argument holds an offset above a type.
std::uint64_t read_parameter(const Warp& warp, int, std::uint64_t argument) {
  const auto type = static_cast<Type>(argument & 0xFF);
  const int unused = 64 - 8 * static_cast<int>(size_of(type));
  std::uint64_t value = 0;
  std::memcpy(&value, &warp.launch.config.parameters[argument >> 8], size_of(type));
  return is_signed(type) ? static_cast<std::int64_t>(value << unused) >> unused : value;
}

// A kernel's parameters never change, so they wait in registers.
bool load_kernel_parameter(Form& form, std::span<const Operand> targets, Type type) {
  const Operand& address = form.operand(1);
  if (address.kind != Operand::Kind::address || address.parts[0].kind != Operand::Kind::variable)
    return false;
  const Placement placement = form.symbols.place(address.parts[0]);
  const auto offset = static_cast<std::uint64_t>(address.value);
  if (placement.kind != Placement::Kind::kernel_parameter || offset > placement.size ||
      placement.at + offset + targets.size() * size_of(type) > form.draft.program.parameter_bytes) {
    return false;
  }
  for (std::size_t n = 0; n < targets.size(); ++n) {
    const std::uint64_t argument = (placement.at + offset + n * size_of(type)) << 8 | static_cast<int>(type);
    form.assign(targets[n], form.draft.fixed(width_of(type), {.read = read_parameter, .argument = argument}),
                type);
  }
  return true;
}

std::uint32_t new_footprint(Form& form) {
  std::vector<Footprint>& footprints = form.draft.program.footprints;
  footprints.emplace_back();
  return footprints.size() - 1;
}

// The elements of the operand that is loaded or stored, and their type. 128 bits are a pair of registers.
std::pair<std::span<const Operand>, Type> take_elements(Form& form, std::size_t operand) {
  const std::uint32_t count = take_vector(form);
  const Type type = form.type();
  if (type == Type::b128) return {form.elements(operand, 2 * count), Type::b64};
  return {form.elements(operand, count), type};
}

void decode_load(Form& form) {
  const Semantics semantics = take_semantics(form, Strength::weak);
  const auto [targets, type] = take_elements(form, 0);
  Handler run = handler_for(false, targets.size(), type);
  if (load_kernel_parameter(form, targets, type)) return;
  std::vector<Reg> values(targets.size());
  for (Reg& value : values) value = form.temporary(type);
  const Pointer pointer = form.pointer(1, semantics.space);
  if (pointer.space == ptx::Space::shared && form.draft.values[pointer.base].width == Width::word &&
      values.size() == 1 && size_of(type) >= 4) {
    run = size_of(type) == 4 ? Tuned<run_shared_load<std::uint32_t>>::pick()
                             : Tuned<run_shared_load<std::uint64_t>>::pick();
  }
  Instruction& step = emit_access(form, run, pointer, semantics, values, {});
  step.mode = new_footprint(form);
  for (std::size_t n = 0; n < values.size(); ++n) {
    if (form.symbols.bytes_used_whole(targets[n]) >= size_of(type)) step.whole_results |= 1U << n;
  }
  for (std::size_t n = 0; n < values.size(); ++n) form.assign(targets[n], values[n], type);
}

void decode_store(Form& form) {
  if (form.take("async")) return decode_remote_store(form);
  const Semantics semantics = take_semantics(form, Strength::weak);
  const auto [sources, type] = take_elements(form, 1);
  std::vector<Reg> values;
  for (const Operand& source : sources) values.push_back(form.source(source, type));
  emit_access(form, handler_for(true, values.size(), type), form.pointer(0, semantics.space), semantics, {},
              values)
      .mode = new_footprint(form);
}

void ignore_hint(Form& form) { form.modifiers().clear(); }

void decode_policy(Form& form) {
  ignore_hint(form);
  form.assign(form.constant(Type::b64, 0), Type::b64);
}

}  // namespace

Family memory_family() {
  return {"Loads and stores",
          {{"ld", decode_load},
           {"ldu", decode_load},
           {"st", decode_store, ".bulk, .async to global memory"},
           {"prefetch", ignore_hint},
           {"prefetchu", ignore_hint},
           {"applypriority", ignore_hint},
           {"createpolicy", decode_policy}}};
}

}  // namespace warpcheck::executor

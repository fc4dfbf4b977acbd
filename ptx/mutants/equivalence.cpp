#include "ptx/mutants/equivalence.h"

#include "ptx/mutant_kinds.h"

namespace warpcheck::ptx {

std::string_view Equivalence::proof(std::uint32_t at, const Mutation& mutation) {
  const Statement& statement = function_.body[at];
  if (!is_needed(at)) return "The result is never used.";
  if (mutation.kind == mutant_kinds::index_cut && statement.is_modular() &&
      ranges_.of(statement).as(Type::u64).most <= INT32_MAX)
    return "The limits of a launch keep the result below 2^31.";
  if (mutation.kind == mutant_kinds::changed_constant &&
      (chooses_a_division(at) || (at > 0 && chooses_a_division(at - 1))))
    return "It only makes more divisions take 64 bits where 32 would do.";
  return {};
}

// nvcc divides in 32 bits if the operands' high words are zero. It masks them at `at`, compares that with
// zero, and branches. With the next mask, or with 1 in place of the zero, some go the other way, which is
// right for all.
bool Equivalence::chooses_a_division(std::uint32_t at) const {
  const std::vector<Statement>& body = function_.body;
  const auto has_constant = [&](std::uint32_t place, std::int64_t value) {
    const std::vector<Operand>& operands = body[place].operands;
    return operands.size() == 3 && operands[2].kind == Operand::Kind::integer && operands[2].value == value &&
           is_reg(operands[0]) && def_use_.readers(operands[0].index) == Indices{place + 1};
  };
  const auto division_in = [&](std::uint32_t place, int bits) {
    while (place < body.size() && !body[place].guard && body[place].is(op::bra, op::cvt) &&
           graph_.next(place).front() > place)
      place = graph_.next(place).front();
    const bool found =
        place < body.size() && body[place].is(op::div, op::rem) && index_bits(body[place].type()) == bits;
    return found ? body[place].opcode.mnemonic() : op::none;
  };
  if (at + 2 >= body.size() || !body[at].is(op::and_) || !has_constant(at, -(std::int64_t{1} << 32)) ||
      !body[at + 1].is(op::setp) || !body[at + 1].has(mod::eq, mod::ne) || !has_constant(at + 1, 0) ||
      !body[at + 2].is(op::bra) || !body[at + 2].guard)
    return false;
  const bool jumps_if_zero = body[at + 1].has(mod::eq) != body[at + 2].guard->negated;
  const Indices& ways = graph_.next(at + 2);
  const op::Mnemonic narrow = division_in(jumps_if_zero ? ways.front() : ways.back(), 32);
  return narrow != op::none && narrow == division_in(jumps_if_zero ? ways.back() : ways.front(), 64);
}

bool Equivalence::is_needed(std::uint32_t at) {
  const Statement& statement = function_.body[at];
  if (!statement.does(effect::computes) || statement.has(mod::cc)) return true;
  // It counts as needed meanwhile, for a loop that leads back here.
  const auto [needed, is_new] = needed_.try_emplace(at, true);
  if (!is_new) return needed->second;
  for (const std::uint32_t index : statement.writes()) {
    for (const std::uint32_t reader : def_use_.readers(index)) {
      if (is_live(function_, graph_, index, at + 1, {reader}) && is_needed(reader)) return true;
    }
  }
  return needed->second = false;
}

}  // namespace warpcheck::ptx

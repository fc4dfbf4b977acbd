// An instruction's mnemonic and modifiers, parsed once, and the effects that follow from them.
#pragma once

#include <string>

#include "ptx/ir/types.h"

namespace warpcheck::ptx {

namespace effect {
enum Effect : std::uint16_t {
  computes = 1,        // It only sets registers, from nothing but its operands.
  numeric = 2,         // It takes each source as one number, and picks no field out of it.
  exchanges = 4,       // It only sets registers, from the operands of the warp's lanes.
  loads = 8,           // It may read memory, if it has an address.
  stores = 16,         // It may write memory, if it has an address.
  strong = 32,         // It is a volatile or an atomic access (§8.4).
  jumps = 64,          // To one of its labels.
  leaves = 128,        // It ends the function or the thread.
  synchronises = 256,  // It is a barrier or a fence.
  no_result = 512,     // Its first operand is a source too.
  opaque = 1024,       // Its first operand may be a source or a result.
  hook = 2048,         // Only an address slice has it, and no text of PTX can spell it.
};
}  // namespace effect

// ROW(effects, mnemonics...). What is not listed is `other`, of which analyses assume the worst.
// clang-format off
#define WARPCHECK_MNEMONICS(ROW)                                                                             \
  ROW(0, none)                                                                                               \
  ROW(opaque | loads | stores, other, call, cp, wmma, alloca, stacksave, griddepcontrol)                     \
  ROW(opaque | loads, wgmma, mbarrier, mapa)                                                                 \
  ROW(computes | numeric, add, sub, mul, mad, fma, div, rem, min, max, abs, neg, rcp, sqrt, rsqrt, ex2, lg2) \
  ROW(computes | numeric, setp, cvt)                                                                         \
  ROW(computes, mov, cvta, set, selp, mul24, mad24, copysign, and_, or_, xor_, not_, cnot, lop3)             \
  ROW(computes, shl, shr, shf, bfe, bfi, clz, bfind, popc, brev, prmt)                                       \
  ROW(exchanges, shfl, vote)                                                                                 \
  ROW(loads, ld, ldu, ldmatrix, prefetch, prefetchu)                                                         \
  ROW(stores, st)                                                                                            \
  ROW(loads | stores | strong, atom, red)                                                                    \
  ROW(jumps | no_result, bra, brx)                                                                           \
  ROW(leaves, ret, exit, trap, brkpt)                                                                        \
  ROW(synchronises | no_result, bar, barrier, membar, fence)                                                 \
  ROW(hook, touch, unseen, forget, exact, count, skip, endless, outcome)

// The modifiers that analyses ask for, 64 at most. A qualifier, as in shared::cta, is ignored.
#define WARPCHECK_MODIFIERS(LIST)                                                                            \
  LIST(global, shared, local, const_, param, volatile_, relaxed, acquire, release, acq_rel, v2, v4, v8,      \
       lo, hi, wide, cc, sat, ftz, rn, rz, rm, rp, eq, ne, lt, le, gt, ge, ls, hs,                           \
       add, inc, dec, min, max, or_, xor_, cas, exch, red, ca, cg, bulk, load, wait, wait_group, wait_all,  \
       mma_async, commit_group, fence, arrive, expect_tx, try_wait, test_wait, parity, mbarrier, cluster,    \
       proxy, prefetch)
// clang-format on

#define WARPCHECK_ROW(effects, ...) __VA_ARGS__,
#define WARPCHECK_LIST(...) __VA_ARGS__
namespace op {
enum Mnemonic : std::uint8_t { WARPCHECK_MNEMONICS(WARPCHECK_ROW) };
}
namespace mod {
enum Modifier : std::uint8_t { WARPCHECK_MODIFIERS(WARPCHECK_LIST) };
}
#undef WARPCHECK_ROW
#undef WARPCHECK_LIST

class Opcode {
 public:
  Opcode() = default;  // Of a statement that was removed.
  Opcode(std::string text);
  Opcode(const char* text) : Opcode(std::string(text)) {}
  Opcode(op::Mnemonic mnemonic, std::string_view suffix = "");

  // "ld.global.f32", and ".global.f32".
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::string_view suffix() const;

  [[nodiscard]] op::Mnemonic mnemonic() const { return mnemonic_; }
  [[nodiscard]] bool has(mod::Modifier modifier) const { return (modifiers_ >> modifier & 1) != 0; }
  [[nodiscard]] bool does(effect::Effect wanted) const { return (effects_ & wanted) != 0; }
  // The last type that it names, which is its sources', and the first, which is a conversion's result's. Both
  // are `pred` if it names none.
  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Type first_type() const { return first_type_; }

 private:
  std::string text_;
  std::uint64_t modifiers_ = 0;
  std::uint16_t effects_ = 0;
  op::Mnemonic mnemonic_ = op::none;
  Type type_ = Type::pred;
  Type first_type_ = Type::pred;
};

}  // namespace warpcheck::ptx

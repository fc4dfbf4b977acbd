// The order that wgmma asks of a warp: its fence, its groups, and hands off its registers meanwhile
// (§9.7.15.7).
#pragma once

#include "executor/decode/form.h"
#include "executor/machine/observer.h"

namespace warpcheck::executor {

inline constexpr std::uint32_t warpgroup_warps = 4;

// A step at which all the lanes of a warp meet, as they do at each of these instructions.
void emit_convergence(Form& form);

// wgmma.fence, .commit_group and .wait_group. False for any other.
bool decode_product_order(Form& form);

// Adds the step that starts a product with these registers, before the one that computes it.
void emit_product_start(Form& form, std::span<const ptx::Operand> accumulators,
                        std::span<const ptx::Operand> fragment);
// Of the product that the warp started last.
Ticket product_ticket(const Warp& warp);

// Adds a step before any other statement that names one of Program::fragment_registers.
void watch_fragments(Form& form);

}  // namespace warpcheck::executor

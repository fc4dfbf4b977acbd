// What the processor was doing when a signal came. All of it is safe to call from a handler.
#pragma once

#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstdint>

namespace warpcheck::runner {

std::uint64_t program_counter(const ucontext_t& context);
std::uint64_t stack_pointer(const ucontext_t& context);

// Pointers that the faulting access went through, or 0. On x86-64 a device address is not canonical, and the
// kernel then reports none: they are read from the registers that the instruction names.
std::array<std::uint64_t, 2> fault_addresses(const siginfo_t& info, const ucontext_t& context);

}  // namespace warpcheck::runner

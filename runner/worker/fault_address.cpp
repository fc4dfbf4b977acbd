#include "runner/worker/fault_address.h"

namespace warpcheck::runner {

#if defined(__x86_64__)
namespace {

bool is_legacy_prefix(std::uint8_t byte) {
  return byte == 0xF0 || byte == 0xF2 || byte == 0xF3 || (byte & 0xFC) == 0x64 || (byte & 0xE7) == 0x26;
}

// The base and index of the memory operand (Intel SDM, volume 2, chapter 2).
std::array<std::uint64_t, 2> operand_registers(const ucontext_t& context) {
  const auto value = [&](unsigned number) -> std::uint64_t {
    constexpr std::array names{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                               REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return context.uc_mcontext.gregs[names[number]];
  };
  const auto* code = reinterpret_cast<const std::uint8_t*>(program_counter(context));
  while (is_legacy_prefix(*code)) ++code;
  unsigned extension = 0;  // REX.X and REX.B.
  if ((*code & 0xF0) == 0x40) extension = *code++ & 3;

  if (*code == 0xC4 || *code == 0x62) {  // Three-byte VEX, and EVEX.
    extension = (~code[1] >> 5) & 3;
    code += *code == 0xC4 ? 3 : 4;
  } else if (*code == 0xC5) {
    code += 2;
  } else if (*code == 0x0F) {
    code += code[1] == 0x38 || code[1] == 0x3A ? 2 : 1;
  } else if (*code >= 0xA4 && *code <= 0xAF) {  // String instructions; the store has no source.
    return {value(7), (*code & 0xFE) == 0xAA ? 0 : value(6)};
  }

  const unsigned base_high = (extension & 1) << 3;
  const unsigned mod_rm = code[1];
  if ((mod_rm & 7) != 4) return {value(base_high | (mod_rm & 7)), 0};
  const unsigned sib = code[2];
  return {value(base_high | (sib & 7)), value(((extension & 2) << 2) | ((sib >> 3) & 7))};
}

}  // namespace

std::uint64_t program_counter(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }
std::uint64_t stack_pointer(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RSP]; }
#elif defined(__aarch64__)
std::uint64_t program_counter(const ucontext_t& context) { return context.uc_mcontext.pc; }
std::uint64_t stack_pointer(const ucontext_t& context) { return context.uc_mcontext.sp; }
#endif

std::array<std::uint64_t, 2> fault_addresses(const siginfo_t& info,
                                             [[maybe_unused]] const ucontext_t& context) {
  if (info.si_code <= 0) return {};  // Sent by a process.
#if defined(__x86_64__)
  if (info.si_code == SI_KERNEL) return operand_registers(context);
#endif
  return {reinterpret_cast<std::uint64_t>(info.si_addr), 0};
}

}  // namespace warpcheck::runner

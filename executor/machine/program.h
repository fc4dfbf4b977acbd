// A kernel, decoded together with every function that it may call.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "executor/finding.h"
#include "executor/machine/access/footprint.h"
#include "executor/machine/addresses.h"
#include "executor/memory/global_memory.h"
#include "ptx/ir/module.h"
#include "ptx/purposes/purposes.h"

namespace warpcheck::executor {

struct Warp;
struct Instruction;

using Reg = std::uint32_t;  // A row of Registers.
using Handler = void (*)(Warp&, const Instruction&, Mask lanes);

enum class Width : std::uint8_t { predicate, word, double_word };  // A word also holds 8 and 16 bits.

enum class Flow : std::uint8_t {
  next,
  pause,   // The lanes go on at the next instruction, perhaps later: a call, a barrier, a warp-level
           // operation.
  branch,  // To `immediate`.
  table,   // To one of Program::tables[immediate].
  leave,   // ret, exit, trap.
};

enum class Strength : std::uint8_t { weak, volatile_, atomic };  // §8.4: the last two are strong.
enum class Scope : std::uint8_t { block, cluster, device };

// The terms of a memory access or a fence.
struct Semantics {
  ptx::Space space = ptx::Space::generic;
  Strength strength = Strength::weak;
  Scope scope = Scope::device;
  ptx::Purpose purpose = ptx::Purpose::other;
  bool system : 1 = false;  // The scope takes in the host too.
  bool acquire : 1 = false;
  bool release : 1 = false;
  bool observes : 1 = true;          // False for `red`, which reads yet tells the thread nothing.
  bool coherent : 1 = true;          // False for a load through the read-only cache.
  bool cached : 1 = true;            // False for one that bypasses the multiprocessor's cache.
  bool asynchronous : 1 = false;     // It goes on after the instruction: a bulk copy, a wgmma, st.async.
  bool crosses_proxies : 1 = false;  // The async proxy sees this write without a fence.
};

struct Instruction {
  Handler run = nullptr;
  const Reg* operands = nullptr;  // Results, then sources.
  Handler inner = nullptr;        // What `run` wraps, if anything.
  std::int64_t immediate = 0;     // An offset, a target, or an index into a table of the Program.
  std::uint32_t mode = 0;         // Modifiers that the handler reads as it runs.
  Reg guard = 0;
  // Of diverged lanes, those at the lowest rank run first. A loop ranks below all that follows it.
  std::uint32_t rank = 0;
  std::uint32_t location = 0;  // Into ptx::Module::locations.
  Semantics semantics;
  std::uint8_t results = 0;
  std::uint8_t sources = 0;
  Flow flow = Flow::next;
  bool guarded = false;
  bool guard_negated = false;
  bool straight = false;           // Unguarded, with Flow::next.
  bool impure = false;             // Its results depend on more than the warp's registers.
  std::uint8_t whole_results = 0;  // For a load, a bit for each result that is only ever used as one number.
  ptx::Type compares = ptx::Type::pred;  // The type of its two sources, if it is a comparison.

  [[nodiscard]] Reg result(int n = 0) const { return operands[n]; }
  [[nodiscard]] Reg source(int n) const { return operands[results + n]; }
};

// A register that no instruction writes.
struct FixedRegister {
  using Reader = std::uint64_t (*)(const Warp&, int lane, std::uint64_t argument);

  Reg reg = 0;
  Reader read = nullptr;  // Null for a constant, whose value is `argument`.
  std::uint64_t argument = 0;
  bool per_block = false;  // Else it is set once for each launch.
  bool per_lane = false;
};

// One of the variables that the compiler has packed into a function's local memory.
struct LocalVariable {
  std::uint32_t start = 0;   // Its address, from that of the frame. Gaps lie between them.
  std::uint32_t offset = 0;  // In the frame's local memory.
  std::uint32_t size = 0;
};

struct Routine {
  std::uint32_t function = 0;  // Into ptx::Module::functions.
  std::uint32_t entry = 0;     // Into Program::code.
  Reg first_row = 0;
  Reg end_row = 0;
  std::uint32_t parameter_bytes = 0;  // Its own .param variables and those of the calls that it makes.
  std::uint32_t local_bytes = 0;
  std::vector<LocalVariable> locals;  // Empty if its local memory is one piece, at the frame's address.
  std::optional<std::uint32_t> machine_frame;  // The bytes of a GPU's stack that a call takes, if known.
  std::vector<ByteRange> parameters;  // A kernel's lie in the launch's buffer, a function's in its frame.
  std::vector<ByteRange> results;

  // Without machine code this is a generous guess: a call may have to save every register.
  [[nodiscard]] std::uint32_t frame_bytes() const {
    return machine_frame.value_or(local_bytes + parameter_bytes + 4 * (end_row - first_row) + 16);
  }
};

struct CallSite {
  std::uint32_t routine = 0;  // Unless the call is indirect, or of a built-in function.
  std::vector<ByteRange> arguments;
  std::vector<ByteRange> results;
};

struct SharedVariable {
  std::string name;
  std::uint32_t offset = 0;  // In the block's shared memory.
  std::uint32_t size = 0;
  std::uint32_t address = 0;  // In the shared space. It is aligned just as on a GPU. Zero if it is not named.
};

struct Program {
  std::shared_ptr<const ptx::Module> module;
  std::string name;  // Demangled, without parameters.
  std::vector<Instruction> code;
  std::vector<Reg> operands;
  mutable std::vector<Footprint> footprints;  // By the mode of a plain load or store. They change no result.
  std::vector<Routine> routines;              // The kernel first.
  std::vector<CallSite> calls;
  std::vector<std::vector<std::uint32_t>> tables;
  std::vector<std::string> lacks;  // What each instruction that we cannot run stands for.

  std::vector<Width> widths;  // Of each row. A double word takes two.
  std::vector<FixedRegister> fixed;
  Reg spare_rows = 0;  // No instruction names these: see spare().
  // The registers on which branches depend, and whether they depend on nothing else.
  std::vector<Reg> control_registers;
  bool control_is_pure = false;

  std::vector<SharedVariable> shared;  // By slot. The dynamic one's size comes from the launch.
  std::uint32_t static_shared = 0;
  std::uint32_t reserved_slot = 0;  // Of the shared memory that the driver adds, if the kernel names it.
  std::uint32_t least_stack = 0;    // The driver raises the limit on the stack to this.
  std::uint32_t parameter_bytes = 0;
  std::vector<Address> variables;  // The module's variables that it names.
  bool addresses_parameters = false;
  bool has_partial_barriers = false;
  bool grows_stack = false;     // By alloca.
  bool loads_pointers = false;  // It may reach allocations that neither its arguments nor `variables` name.
  bool synchronises = false;    // It has a fence, an acquire or a release.
  bool asynchronous = false;    // It has barrier objects, bulk copies, wgmma or a cluster's barrier.
  bool maps_shared = false;     // It can reach the shared memory of other blocks, by mapa.
  bool knows_clusters = false;  // It was written for clusters of several blocks.
  bool has_wgmma = false;
  std::uint32_t fragment_registers = 0;  // That hold operands of wgmma, or copies of them.

  // Some threads may be ordered before an access while their neighbours are not.
  [[nodiscard]] bool orders_threads_apart() const {
    return synchronises || has_partial_barriers || asynchronous;
  }

  static constexpr int spare_registers = 8;
  [[nodiscard]] Reg spare(int n, Width width) const { return spare_rows + 4 * n + static_cast<Reg>(width); }

  [[nodiscard]] const ptx::Function& kernel() const { return module->functions[routines[0].function]; }
  // Innermost first.
  [[nodiscard]] std::vector<SourceLine> lines(const Instruction& instruction) const;
};

// The lines of an entry of ptx::Module::locations, and of those where it was inlined.
std::vector<SourceLine> source_lines(const ptx::Module& module, std::uint32_t innermost);

// "tile" for _ZZ6kernelPfE4tile, "scale<float>" for a kernel: a name as its author wrote it.
std::string readable_name(const std::string& symbol);

}  // namespace warpcheck::executor

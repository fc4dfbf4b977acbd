// A PTX module as it is written, with every name resolved to what it names.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "ptx/ir/statement.h"

namespace warpcheck::ptx {

// Input that is damaged, or in a form that we do not read. what() names the cause.
struct FormatError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// An entry of Module::locations. Entry 0 is "nowhere".
struct Location {
  std::uint32_t file = 0;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::uint32_t inlined_at = 0;  // An earlier entry.

  auto operator<=>(const Location&) const = default;
};

// An address in a variable's initialiser.
struct Relocation {
  std::uint64_t offset = 0;
  Operand target;
  std::uint32_t first_byte = 0;  // Of the address; packed structs take it a byte at a time.
  std::uint32_t size = 8;
};

struct Variable {
  std::string name;
  Space space = Space::global;
  Type type = Type::b8;
  std::uint64_t size = 0;
  std::uint32_t alignment = 1;
  bool external = false;  // For a shared variable: dynamic shared memory.
  bool visible = false;   // To other modules.
  bool managed = false;
  std::vector<std::byte> initial;  // The rest is zero.
  std::vector<Relocation> relocations;
};

struct Function {
  std::string name;
  bool entry = false;
  bool defined = false;
  std::vector<Type> registers;
  std::vector<Variable> variables;
  std::vector<std::uint32_t> parameters;  // Into `variables`.
  std::vector<std::uint32_t> results;
  std::vector<Statement> body;  // Ends in a `ret`.
  std::uint64_t max_threads = 0;
  std::optional<std::array<std::uint32_t, 3>> required_block;
  std::optional<std::array<std::uint32_t, 3>> required_cluster;
  bool explicit_cluster = false;  // A launch must say how large its clusters are.
};

// What only the machine code tells. Each is by a symbol.
struct MachineCode {
  std::map<std::string, std::uint32_t> registers;  // That each thread of a kernel takes.
  std::map<std::string, std::uint32_t> stacks;     // Bytes for a kernel, but for recursion and alloca.
  // The bytes of stack that a function takes. A kernel's own copy of one is "$kernel$function".
  std::map<std::string, std::uint32_t> frames;
  std::map<std::string, std::uint32_t> offsets;  // Of variables; of shared ones only in a debug build.
  std::set<std::string> with_register_pool;      // The kernels whose setmaxnreg ptxas has not ignored.

  bool operator==(const MachineCode&) const = default;
};

inline std::optional<std::uint32_t> number_of(const std::map<std::string, std::uint32_t>& numbers,
                                              const std::string& symbol) {
  const auto found = numbers.find(symbol);
  return found != numbers.end() ? std::optional(found->second) : std::nullopt;
}

struct Module {
  int target = 0;  // 90 for sm_90.
  bool debug = false;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<std::uint32_t, std::string> files;
  std::vector<Location> locations{Location{}};
  std::shared_ptr<const MachineCode> machine_code = std::make_shared<MachineCode>();
};

// The functions whose address the module takes.
std::vector<std::uint32_t> addressed_functions(const Module& module);
// The kernel, and the functions that it may call, however indirectly.
std::vector<std::uint32_t> reachable_functions(const Module& module, std::uint32_t kernel);

}  // namespace warpcheck::ptx

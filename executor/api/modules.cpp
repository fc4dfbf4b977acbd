#include "executor/api/modules.h"

#include <algorithm>

#include "executor/api/device.h"
#include "executor/api/mutants.h"
#include "executor/decode/draft.h"
#include "executor/decode/linker.h"
#include "executor/machine/addresses.h"
#include "ptx/binary/cubin.h"
#include "ptx/binary/fatbin.h"
#include "ptx/parse/parser.h"
#include "ptx/ptxas/contraction.h"

namespace warpcheck::executor {
namespace {

// Parsing takes 8 bytes of memory for each byte of text, and a second for 20 MB.
constexpr std::size_t largest_parsed_at_once = std::size_t{4} << 20;

std::string problem_of(const ptx::FormatError& error) {
  return std::string("a reader for this device code: ") + error.what();
}

// More of the module that `earlier` is a part of.
std::shared_ptr<const ptx::Module> parse_again(const std::string& text, const ptx::Module& earlier) {
  ptx::Module syntax = ptx::parse(text);
  syntax.machine_code = earlier.machine_code;
  if (!syntax.debug) std::ranges::for_each(syntax.functions, ptx::contract);
  return std::make_shared<const ptx::Module>(std::move(syntax));
}

void write_bytes(Allocation& allocation, std::uint64_t offset, std::span<const std::byte> bytes) {
  allocation.storage->write(offset, bytes, std::vector(bytes.size(), ByteState::defined));
}

Allocation& allocate_variable(GlobalMemory& memory, const ptx::Variable& variable) {
  const Label label{readable_name(variable.name)};
  const Role role = variable.space == ptx::Space::constant ? Role::constant : Role::scratch;
  Allocation& allocation = variable.managed
                               ? memory.map_host(label, map_isolated(variable.size))
                               : memory.allocate(label, variable.size, fresh_storage(variable.size), role);
  allocation.storage->assign({0, variable.size}, uniform_source(std::byte{0}, ByteState::defined));
  write_bytes(allocation, 0, variable.initial);
  return allocation;
}

void relocate(Allocation& allocation, const ptx::Relocation& relocation, std::span<const Address> addresses) {
  const ptx::Operand& target = relocation.target;
  const Address start = target.kind == ptx::Operand::Kind::function          ? function_address(target.index)
                        : target.kind == ptx::Operand::Kind::module_variable ? addresses[target.index]
                                                                             : 0;
  const Address value = start + target.value;
  write_bytes(allocation, relocation.offset,
              std::as_bytes(std::span(&value, 1)).subspan(relocation.first_byte, relocation.size));
}

}  // namespace

LoadedModule& Modules::add(const void* fatbin_wrapper) {
  LoadedModule& module = modules_.emplace_back();
  try {
    const std::span<const std::byte> fatbin = ptx::unwrap_fatbin(fatbin_wrapper);
    std::optional<std::string> text = ptx::extract_ptx(fatbin, hardware::card().architecture);
    if (!text) {
      module.problem = ptx::missing_ptx;
      return module;
    }
    if (text->size() > largest_parsed_at_once) text = module.unparsed.emplace(std::move(*text)).with_only("");
    ptx::Module syntax = ptx::parse(*text);
    if (const std::optional<std::string> cubin = ptx::extract_cubin(fatbin, syntax.target)) {
      syntax.machine_code =
          std::make_shared<ptx::MachineCode>(ptx::read_cubin(std::as_bytes(std::span(*cubin))));
    }
    if (!syntax.debug) std::ranges::for_each(syntax.functions, ptx::contract);
    module.syntax = std::make_shared<const ptx::Module>(std::move(syntax));
  } catch (const ptx::FormatError& error) {
    module.problem = problem_of(error);
  }
  return module;
}

void Modules::add_kernel(LoadedModule& module, const void* host_function, const char* symbol) {
  kernels_[host_function] = {.module = &module, .symbol = symbol};
}

void Modules::add_variable(LoadedModule& module, const void* host_variable, const char* symbol) {
  variables_[host_variable] = {&module, symbol};
}

void Modules::place(LoadedModule& module) {
  if (!module.syntax) device_.lack(module.problem);
  if (std::exchange(module.placed, true)) return;
  GlobalMemory& memory = device_.machine.memory;
  const std::vector<ptx::Variable>& variables = module.syntax->variables;
  for (const ptx::Variable& variable : variables) {
    const bool has_storage = !variable.external &&
                             (variable.space == ptx::Space::global || variable.space == ptx::Space::constant);
    const Address address =
        module.addresses.emplace_back(has_storage ? allocate_variable(memory, variable).address : 0);
    if (const auto slot = module.managed.find(variable.name); slot != module.managed.end()) {
      add_variable(module, *slot->second = reinterpret_cast<void*>(address), variable.name.c_str());
    }
  }
  for (std::size_t n = 0; n < variables.size(); ++n) {
    if (module.addresses[n] == 0) continue;
    for (const ptx::Relocation& relocation : variables[n].relocations) {
      relocate(*memory.find(module.addresses[n]), relocation, module.addresses);
    }
  }
}

Kernel& Modules::kernel(const void* host_function) {
  const auto found = kernels_.find(host_function);
  require(found != kernels_.end(), cudaErrorInvalidDeviceFunction);
  Kernel& kernel = found->second;
  if (kernel.program) return kernel;
  place(*kernel.module);
  LoadedModule& module = *kernel.module;
  try {
    const auto syntax = module.unparsed
                            ? parse_again(module.unparsed->with_only(kernel.symbol), *module.syntax)
                            : altered(module);
    const auto entry = std::ranges::find(syntax->functions, kernel.symbol, &ptx::Function::name);
    if (entry == syntax->functions.end() || !entry->defined || !entry->entry)
      device_.lack("the PTX of " + readable_name(kernel.symbol));
    kernel.registers = ptx::number_of(syntax->machine_code->registers, kernel.symbol).value_or(0);
    kernel.program = link(syntax, entry - syntax->functions.begin(), module.addresses);
  } catch (const ptx::FormatError& error) {
    device_.lack(problem_of(error));
  } catch (const Unsupported& lack) {
    device_.lack(lack.what());
  }
  return kernel;
}

std::vector<const ptx::Module*> Modules::syntax() const {
  std::vector<const ptx::Module*> all;
  for (const LoadedModule& module : modules_) {
    if (module.syntax) all.push_back(module.syntax.get());
  }
  // A large module's kernels each have a module of their own, from their first launch on.
  for (const auto& [host_function, kernel] : kernels_) {
    if (kernel.module->unparsed && kernel.program) all.push_back(kernel.program->module.get());
  }
  return all;
}

void Modules::parse_every_kernel() {
  bool parsed_any = false;
  for (LoadedModule& module : modules_) {
    if (!module.unparsed || !module.syntax) continue;
    try {
      module.syntax = parse_again(module.unparsed->whole(), *module.syntax);
    } catch (const ptx::FormatError& error) {
      module.syntax = nullptr;
      module.problem = problem_of(error);
    }
    module.unparsed.reset();
    parsed_any = true;
  }
  if (!parsed_any) return;
  for (auto& [host_function, kernel] : kernels_) kernel.program = nullptr;
}

void Modules::alter(const CallOptions& options) {
  if (options.mutant != 0 || options.list_mutants || options.statement_coverage) parse_every_kernel();
  if (mutant_ == options.mutant && numbered_ == options.statement_coverage) return;
  mutant_ = options.mutant;
  numbered_ = options.statement_coverage;
  for (LoadedModule& module : modules_) module.altered = nullptr;
  for (auto& [host_function, kernel] : kernels_) kernel.program = nullptr;
}

std::shared_ptr<const ptx::Module> Modules::altered(LoadedModule& module) const {
  if (!module.altered && numbered_) module.altered = with_numbers(syntax(), *module.syntax);
  if (!module.altered && mutant_ != 0) module.altered = with_mutant(syntax(), *module.syntax, mutant_);
  return module.altered ? module.altered : module.syntax;
}

const Allocation& Modules::variable(const void* host_variable) {
  const auto found = variables_.find(host_variable);
  require(found != variables_.end(), cudaErrorInvalidSymbol);
  const auto [module, symbol] = found->second;
  place(*module);
  const std::vector<ptx::Variable>& variables = module->syntax->variables;
  const auto variable = std::ranges::find(variables, symbol, &ptx::Variable::name);
  const Address address = variable != variables.end() ? module->addresses[variable - variables.begin()] : 0;
  if (address == 0) device_.lack("the definition of the variable " + readable_name(symbol));
  return *device_.machine.memory.find(address);
}

}  // namespace warpcheck::executor

// The PTX that host code has registered, with its kernels and variables.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "executor/call.h"
#include "executor/machine/program.h"
#include "ptx/parse/kernel_index.h"

namespace warpcheck::executor {

class Device;

struct LoadedModule {
  std::shared_ptr<const ptx::Module> syntax;   // Null if `problem` says why it cannot be run.
  std::shared_ptr<const ptx::Module> altered;  // Null until it is needed.
  // Of a large module, whose `syntax` only declares the kernels for as long as this is set.
  std::optional<ptx::KernelIndex> unparsed;
  std::string problem;
  std::vector<Address> addresses;  // Of its variables, once `placed`.
  bool placed = false;
  std::map<std::string, void**> managed;  // Where host code looks for the address of each.
};

struct Kernel {
  LoadedModule* module = nullptr;
  std::string symbol;
  std::shared_ptr<const Program> program;  // Null until it is needed.
  std::optional<std::uint32_t> max_dynamic_shared;
  std::uint32_t registers = 0;  // For each thread, if known.
  bool allows_large_clusters = false;
};

class Modules {
 public:
  explicit Modules(Device& device) : device_(device) {}

  LoadedModule& add(const void* fatbin_wrapper);
  // The caller gives it its syntax, or its problem.
  LoadedModule& add_empty() { return modules_.emplace_back(); }
  void add_kernel(LoadedModule& module, const void* host_function, const char* symbol);
  void add_variable(LoadedModule& module, const void* host_variable, const char* symbol);

  // Allocates and initialises the module's variables, once.
  void place(LoadedModule& module);
  // With its program.
  Kernel& kernel(const void* host_function);
  const Allocation& variable(const void* host_variable);
  // Of those that can be run, in the order of their registration.
  [[nodiscard]] std::vector<const ptx::Module*> syntax() const;

  [[nodiscard]] bool empty() const { return modules_.empty(); }

  // From now on kernels run with the mutant or the statement numbers that the options ask for.
  void alter(const CallOptions& options);

 private:
  std::shared_ptr<const ptx::Module> altered(LoadedModule& module) const;
  void parse_every_kernel();

  Device& device_;
  std::uint32_t mutant_ = 0;
  bool numbered_ = false;
  std::list<LoadedModule> modules_;
  std::map<const void*, Kernel> kernels_;
  std::map<const void*, std::pair<LoadedModule*, std::string>> variables_;
};

}  // namespace warpcheck::executor

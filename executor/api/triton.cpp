#include "executor/api/triton.h"

#include "executor/api/device.h"
#include "executor/machine/triton_symbol.h"
#include "ptx/parse/parser.h"
#include "ptx/ptxas/contraction.h"

namespace warpcheck::executor {
namespace {

void read_into(LoadedModule& module, const std::string& ptx, const std::string& symbol) try {
  ptx::Module syntax = ptx::parse(ptx);
  for (ptx::Function& function : syntax.functions) {
    if (function.entry) function.name = symbol;
    ptx::contract(function);
  }
  module.syntax = std::make_shared<const ptx::Module>(std::move(syntax));
} catch (const ptx::FormatError& error) {
  module.problem = std::string("a reader for Triton's PTX: ") + error.what();
}

}  // namespace

const void* load_triton_kernel(const std::string& ptx, const std::string& name,
                               std::uint64_t specialisation) {
  const void* handle = nullptr;
  run_api([&](Device& device) {
    const std::string symbol = triton_symbol(name, specialisation);
    LoadedModule& module = device.modules.add_empty();
    read_into(module, ptx, symbol);
    device.modules.add_kernel(module, handle = &module, symbol.c_str());
  });
  return handle;
}

void pass_over_overrun() {
  run_api([](Device& device) {
    if (device.machine.options.whole_program && device.sticky_error == cudaErrorIllegalAddress)
      device.sticky_error = cudaSuccess;
  });
}

Listener& exchange_listener(Listener& listener) {
  return *std::exchange(Device::instance().machine.listener, &listener);
}

}  // namespace warpcheck::executor

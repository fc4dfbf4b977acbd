// Decodes a kernel, and every function that it may call, into a Program.
#pragma once

#include <memory>
#include <span>

#include "executor/instructions/table.h"
#include "executor/machine/program.h"

namespace warpcheck::executor {

using Decoder = void (*)(Form&);

// `addresses` are those of the module's variables. A statement that we lack becomes an instruction that
// reports a Limitation if it runs. Throws Unsupported if a frame is too large.
std::shared_ptr<const Program> link(std::shared_ptr<const ptx::Module> module, std::uint32_t kernel,
                                    std::span<const Address> addresses, Decoder decoder = decode);

}  // namespace warpcheck::executor

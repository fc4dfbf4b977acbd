// What only the machine code tells of a kernel.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace warpcheck::executor::ptx {

// The registers that each thread takes, by the kernel's symbol. Throws FormatError.
std::map<std::string, std::uint32_t> register_counts(std::span<const std::byte> cubin);

}  // namespace warpcheck::executor::ptx

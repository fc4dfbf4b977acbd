// Adds the operators that a user defines in a C++ file.
#pragma once

#include <filesystem>

namespace warpcheck::properties {

// Compiles the file, unless it is a shared library already, and loads it into this process. No pointer to an
// operator survives it. Throws runner::LoadError.
void load_definitions(const std::filesystem::path& file);

}  // namespace warpcheck::properties

// Finds what a sandbox must show for a file to be built and run.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace warpcheck::runner {

// As confine_untrusted(), with warpcheck's own files, the compilers, Python, the folders that the flags
// include from, and `readable`. Throws LoadError.
void confine_users_code(std::vector<std::filesystem::path> readable,
                        const std::vector<std::string>& nvcc_flags);

}  // namespace warpcheck::runner

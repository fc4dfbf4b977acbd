// Makes a program that was linked with NVIDIA's runtime use ours.
#pragma once

#include <filesystem>
#include <string>

#include "runner/worker/session.h"

namespace warpcheck::runner {

// The value of LD_PRELOAD for the program Setup::file. Throws LoadError if its runtime is static.
std::string libraries_to_preload(const Setup& setup);

}  // namespace warpcheck::runner

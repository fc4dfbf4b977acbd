// How `warpcheck check` goes through its files: batches, grades and clusters.
#pragma once

#include "cli/command.h"

namespace warpcheck::cli {

// Adds their options, and sets Command::run.
void add_batch(Command& command, engine::Check& task);

}  // namespace warpcheck::cli

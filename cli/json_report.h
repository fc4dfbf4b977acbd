// Results as JSON. docs/formats.md defines the format.
#pragma once

#include <string>
#include <vector>

#include "cli/result.h"

namespace warpcheck::cli {

// Valid UTF-8 whatever the names and messages hold: other bytes become U+FFFD.
std::string json_report(const std::vector<FileResult>& results);

}  // namespace warpcheck::cli

// Results as JUnit XML: a suite for each file and operator, and a test case for each domain.
#pragma once

#include <string>
#include <vector>

#include "cli/result.h"

namespace warpcheck::cli {

std::string junit_report(const std::vector<FileResult>& results);

}  // namespace warpcheck::cli

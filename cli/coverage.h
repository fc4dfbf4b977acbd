// Which lines of device code the calls of a check have run.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "runner/subject.h"

namespace warpcheck::cli {

// By file and line, the warps that ran it. A line with no device code has no entry.
using LineCounts = std::map<std::string, std::map<int, std::uint64_t>>;

// The same subject, but each call adds to `counts`.
std::unique_ptr<runner::Subject> counting_lines(std::unique_ptr<runner::Subject> subject,
                                                std::shared_ptr<LineCounts> counts);

}  // namespace warpcheck::cli

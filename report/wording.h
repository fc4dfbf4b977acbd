// The words and layouts that every format of report shares. None of it is escaped yet.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/result.h"
#include "engine/support/text.h"

namespace warpcheck::report {

using engine::Diagnostic;
using engine::first_line;
using engine::join;
using engine::Result;

std::string describe(const executor::ThreadId& id);
// What a finding's second site is: "the other access".
std::string_view related_role(executor::Kind kind);
// One sentence.
std::string_view meaning(executor::Kind kind);

// "race", "warning: race", "known: race".
std::string label(const Diagnostic& diagnostic);
bool is_new_fault(const Diagnostic& diagnostic);
// What its comment says. Empty if it has none.
std::string excuse(const Diagnostic& diagnostic);

// "smallest case: count=3", and then what else there is to say of the case. None if there is no case.
std::vector<std::string> case_lines(const Diagnostic& diagnostic, const Result& result);
// The command that runs its case. Empty if there is none.
inline std::string replay_of(const Diagnostic& diagnostic) {
  return diagnostic.example ? diagnostic.example->replay : "";
}
// "sampled", "25% refused".
std::vector<std::string> qualifiers(const properties::DomainReport& domain);
// "scalar_mul, compute_90, seed 1".
std::string circumstances(const Result& result);
// "3 checks: 2 pass, 1 fault".
std::string totals(const std::vector<Result>& results);

using Cells = std::vector<std::string>;
// Pads each cell to the width of its column.
std::vector<Cells> aligned(std::vector<Cells> rows);
// The items with commas between, on indented lines of a readable length.
std::string wrapped(const std::vector<std::string>& items, std::size_t indent);

}  // namespace warpcheck::report

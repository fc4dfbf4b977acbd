// Results as text for a terminal.
#pragma once

#include "report/wording.h"

namespace warpcheck::report {

// As a compiler would print it: findings at their source lines, then the verdicts.
std::string text_report(const Result& result, bool colour);
// One finding of that, without colour.
std::string text_finding(const Result& result, const Diagnostic& diagnostic);

// With columns that line up.
std::string plain_table(const std::vector<Cells>& rows);
// A row for each file of a batch, and how many came from the result cache.
std::string batch_table(const std::vector<Result>& results);
std::string campaign_summary(const engine::Campaign& campaign);
std::string minimisation_summary(const engine::Minimisation& minimisation);
// Each survivor that has no reason, and what killed the others.
std::string mutation_summary(const engine::Mutation& mutation);
// In Markdown, with columns that line up.
std::string timing_table(const engine::Timings& timings);

// All of the above that the result has.
std::string terminal_text(const Result& result, bool colour);

}  // namespace warpcheck::report

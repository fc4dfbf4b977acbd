// A batch as a table.
#include <fmt/core.h>

#include <algorithm>

#include "properties/cases/describe.h"
#include "report/text/text.h"

namespace warpcheck::report {
namespace {

Cells row_of(const Result& result) {
  Cells row{engine::printable(result.file),
            std::string(name(result.verdict)) + (result.nominal_only ? ", nominal only" : "")};
  for (const properties::Domain domain : properties::all_domains) {
    const auto found = std::ranges::find(result.domains, domain, &properties::DomainReport::domain);
    const auto verdict =
        found == result.domains.end() ? properties::DomainVerdict::skipped : found->verdict();
    row.emplace_back(verdict == properties::DomainVerdict::skipped ? "-"
                     : verdict == properties::DomainVerdict::fault ? "FAULT"
                                                                   : name(verdict));
  }
  std::vector<std::string> kinds;
  for (const Diagnostic& each : result.findings) {
    const std::string kind(name(each.finding.kind));
    if (is_new_fault(each) && std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
  }
  row.push_back(join(kinds, ", "));
  return row;
}

}  // namespace

std::string plain_table(const std::vector<Cells>& rows) {
  std::string text;
  for (const Cells& row : aligned(rows)) {
    text += join(row, "  ");
    text.replace(text.find_last_not_of(' ') + 1, std::string::npos, "\n");
  }
  return text;
}

std::string batch_table(const std::vector<Result>& results) {
  std::vector<Cells> rows{Cells{"file", "verdict"}};
  for (const properties::Domain domain : properties::all_domains) rows[0].emplace_back(name(domain));
  rows[0].emplace_back("faults");
  std::ranges::transform(results, std::back_inserter(rows), row_of);
  std::string text = plain_table(rows);
  const auto recalled = std::ranges::count_if(results, &Result::recalled);
  if (recalled == 0) return text;
  return fmt::format("{}\n{} from an earlier run; --no-resume checks every file again\n", text,
                     properties::counted(recalled, "result"));
}

}  // namespace warpcheck::report

#include "report/text/grades.h"

#include <numeric>

#include "properties/cases/describe.h"
#include "report/text/text.h"

namespace warpcheck::report {
namespace {

Cells heading(const char* title, bool some_may_be_better) {
  Cells row{title, "files"};
  for (const engine::Grade grade : engine::all_grades) {
    row.emplace_back(name(grade));
    if (grade == engine::Grade::fragile && some_may_be_better) row.back() += " or better";
  }
  return row;
}

Cells row_of(std::string title, std::span<const std::uint64_t> counts) {
  Cells row{std::move(title), properties::grouped(std::reduce(counts.begin(), counts.end()))};
  for (const std::uint64_t count : counts) row.push_back(properties::grouped(count));
  return row;
}

}  // namespace

std::string_view name(engine::Recorded recorded) {
  constexpr std::array<std::string_view, 4> names{"correct", "mismatch", "runtime-error", "not-compiled"};
  return names.at(static_cast<std::size_t>(recorded));
}

void GradeTables::add(const engine::Job& job, const engine::Result& result) {
  if (!result.grading) return;
  const auto grade = static_cast<std::size_t>(result.grading->grade);
  ++all_.at(grade);
  ++by_level_[job.level].at(grade);
  if (job.recorded) ++by_record_[*job.recorded].at(grade);
  some_may_be_better_ = some_may_be_better_ || result.grading->at_least;
}

std::string GradeTables::text() const {
  std::vector<Cells> levels{heading("level", some_may_be_better_)};
  for (const auto& [level, counts] : by_level_)
    levels.push_back(row_of(level ? std::to_string(*level) : "-", counts));
  if (by_level_.size() > 1) levels.push_back(row_of("all", all_));
  if (by_record_.empty()) return plain_table(levels);
  std::vector<Cells> records{heading("eval_results.json", some_may_be_better_)};
  for (const auto& [recorded, counts] : by_record_)
    records.push_back(row_of(std::string(name(recorded)), counts));
  return plain_table(levels) + "\n" + plain_table(records);
}

}  // namespace warpcheck::report

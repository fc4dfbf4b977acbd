#include "cli/journal.h"

#include <fmt/core.h>

#include "cli/files.h"
#include "properties/describe.h"
#include "runner/protocol/serialise.h"
#include "runner/system/files.h"

namespace warpcheck::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view header = "warpcheck result 1\n";

struct FindingRecord {
  executor::Finding finding;
  std::vector<properties::Domain> domains;
  bool recurs = true;
  properties::CaseInWords words;
  SavedCase saved;
};

struct ReportRecord {
  std::string op;
  std::vector<properties::Precision> precisions;
  properties::Verdict verdict{};
  std::string message;
  std::vector<properties::DomainReport> domains;
  std::vector<FindingRecord> findings;
  std::vector<executor::Limitation> limitations;
  bool nominal_only = false;
  std::vector<std::string> notes;
};

struct Record {
  std::string file;
  int arch = 0;
  std::optional<std::uint64_t> seed;
  std::optional<executor::SourceLine> where;
  ReportRecord report;
  std::vector<executor::SourceLine> unreached;
};

// A record is in the layout of one build, and another build may judge otherwise.
std::string this_program() {
  std::error_code ignored;
  return fmt::format("{} {} {}", WARPCHECK_VERSION, fs::file_size("/proc/self/exe", ignored),
                     fs::last_write_time("/proc/self/exe", ignored).time_since_epoch().count());
}

std::string contents(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? runner::read_file(path).value_or("") : "";
}

}  // namespace

Journal::Journal(fs::path folder, const std::string& terms)
    : folder_(std::move(folder)), terms_(this_program() + '\0' + terms) {}

fs::path Journal::entry(const Job& job) const {
  const std::string key = terms_ + '\0' + job.file + '\0' + job.problem + '\0' + contents(job.file) + '\0' +
                          contents(job.problem);
  return folder_ / fmt::format("{:016x}", std::hash<std::string>{}(key));
}

std::optional<FileResult> Journal::recall(const fs::path& entry) {
  const std::string bytes = contents(entry);
  if (!bytes.starts_with(header)) return std::nullopt;
  Record record;
  try {
    record = runner::deserialise<Record>(std::string_view(bytes).substr(header.size()));
  } catch (const runner::DamagedData&) {
    return std::nullopt;
  }
  const ReportRecord& report = record.report;
  const auto op =
      std::make_shared<const reference::Operator>(reference::Operator{.name = report.op, .estimated = true});
  FileResult result{.file = record.file,
                    .operators = op,
                    .interface = runner::Interface::pytorch,
                    .arch = record.arch,
                    .seed = record.seed,
                    .report = {.op = report.op.empty() ? nullptr : op.get(),
                               .precisions = report.precisions,
                               .verdict = report.verdict,
                               .message = report.message,
                               .domains = report.domains,
                               .limitations = report.limitations,
                               .nominal_only = report.nominal_only,
                               .notes = report.notes},
                    .where = record.where,
                    .unreached = record.unreached};
  for (const FindingRecord& each : report.findings) {
    if (contents(each.saved.path).empty() || each.domains.empty()) return std::nullopt;
    const properties::Case c{.op = op.get(), .domain = each.domains.front(), .words = each.words};
    result.report.findings.push_back({each.finding, c, each.domains, each.recurs});
    result.saved.push_back(each.saved);
  }
  return result;
}

void Journal::record(const fs::path& entry, const FileResult& result) {
  const properties::Report& report = result.report;
  // A missing tool or a full disk has no place in the file. Nor can a raw answer's lines be recalled.
  if ((report.domains.empty() && !result.where) || result.answer) return;
  Record record{result.file,
                result.arch,
                result.seed,
                result.where,
                {.op = report.op != nullptr ? report.op->name : "",
                 .precisions = report.precisions,
                 .verdict = report.verdict,
                 .message = report.message,
                 .domains = report.domains,
                 .limitations = report.limitations,
                 .nominal_only = report.nominal_only,
                 .notes = report.notes},
                result.unreached};
  for (std::size_t k = 0; k < report.findings.size(); ++k) {
    const properties::Counterexample& example = report.findings[k];
    const properties::CaseInWords words{properties::describe(example.smallest, result.interface),
                                        properties::describe_values(example.smallest)};
    record.report.findings.push_back(
        {example.finding, example.domains, example.recurs, words, result.saved.at(k)});
  }
  std::string bytes(header);
  runner::serialise(record, bytes);
  replace_file(entry, bytes);
}

}  // namespace warpcheck::cli

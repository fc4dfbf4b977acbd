#include "report/text/text.h"

#include <fmt/core.h>
#include <algorithm>
#include "engine/support/files.h"

namespace warpcheck::report {
namespace {

using engine::one_line;
using engine::printable;
using properties::DomainReport;
using properties::DomainVerdict;
using properties::Verdict;

// Select Graphic Rendition codes (ECMA-48).
constexpr std::string_view bold = "1";
constexpr std::string_view red = "1;31";
constexpr std::string_view green = "32";
constexpr std::string_view yellow = "1;33";

class Writer {
 public:
  Writer(const Result& result, bool colour) : result_(result), colour_(colour) {}

  std::string write() && {
    for (const Diagnostic& diagnostic : result_.findings) finding(diagnostic);
    for (const executor::Limitation& limitation : result_.limitations) {
      headline(first_line(limitation.site), "inconclusive", yellow, "warpcheck lacks " + limitation.what);
      text_ += "\n";
    }
    if (!result_.domains.empty()) domains();
    for (const std::string& note : result_.notes) detail(note);
    verdict();
    if (result_.grading) grade(*result_.grading);
    return std::move(text_);
  }

  std::string write(const Diagnostic& diagnostic) && {
    finding(diagnostic);
    return std::move(text_);
  }

 private:
  [[nodiscard]] std::string painted(std::string_view text, std::string_view style) const {
    return colour_ ? fmt::format("\033[{}m{}\033[0m", style, text) : std::string(text);
  }

  void excerpt(const std::optional<executor::SourceLine>& where) {
    if (!where || where->line < 1) return;
    const std::vector<std::string> lines = engine::source_lines(where->file);
    if (where->line > std::ssize(lines)) return;
    text_ += fmt::format("{:5} | {}\n", where->line, printable(lines[where->line - 1]));
  }

  void headline(const std::optional<executor::SourceLine>& where, std::string_view label,
                std::string_view style, const std::string& message) {
    const std::string shown = printable(message);
    const std::size_t end = std::min(shown.find('\n'), shown.size());
    text_ += fmt::format("{} {} {}\n", painted(one_line(location(where, result_)) + ":", bold),
                         painted(std::string(label) + ":", style), shown.substr(0, end));
    excerpt(where);
    if (end + 1 < shown.size()) text_ += shown.substr(end + 1) + (shown.ends_with('\n') ? "" : "\n");
  }

  void detail(const std::string& line) { text_ += "  " + one_line(line) + "\n"; }

  void finding(const Diagnostic& diagnostic) {
    const executor::Finding& finding = diagnostic.finding;
    headline(first_line(finding.site), label(diagnostic), is_new_fault(diagnostic) ? red : yellow,
             finding.message);
    if (const std::string why = excuse(diagnostic); !why.empty()) detail(why);
    if (finding.related && !finding.related->lines.empty()) {
      const auto where = first_line(*finding.related);
      detail(fmt::format("{}: {}{}", related_role(finding.kind), location(where, result_),
                         finding.related->thread ? ", " + describe(*finding.related->thread) : ""));
      excerpt(where);
    }
    std::vector<std::string> lines = case_lines(diagnostic, result_);
    if (finding.site.thread && lines.empty()) {
      lines.push_back(describe(*finding.site.thread));
    } else if (finding.site.thread) {
      lines.front().insert(0, describe(*finding.site.thread) + "; ");
    }
    for (const std::string& line : lines) detail(line);
    if (const std::string replay = replay_of(diagnostic); !replay.empty()) detail("replay: " + replay);
    text_ += "\n";
  }

  [[nodiscard]] std::string domain(const DomainReport& report) const {
    const DomainVerdict verdict = report.verdict();
    const std::string word = verdict == DomainVerdict::fault  ? painted("FAULT", red)
                             : verdict == DomainVerdict::pass ? painted("pass", green)
                                                              : painted(name(verdict), yellow);
    const std::string remarks = join(qualifiers(report), ", ");
    return fmt::format("{} {}{}", name(report.domain), word, remarks.empty() ? "" : " (" + remarks + ")");
  }

  void domains() {
    std::vector<std::string> words;
    for (const DomainReport& report : result_.domains) words.push_back(domain(report));
    text_ += join(words, "   ") + "\n";
  }

  void verdict() {
    std::string message = result_.message;
    if (const std::string facts = circumstances(result_); !facts.empty()) {
      message.insert(std::min(message.find('\n'), message.size()), " (" + facts + ")");
    }
    const std::string_view style = result_.verdict == Verdict::pass           ? green
                                   : result_.verdict == Verdict::inconclusive ? yellow
                                                                              : red;
    headline(result_.where, name(result_.verdict), style, message);
  }

  void grade(const engine::Grading& grading) {
    const std::string word = fmt::format("{}{}:", name(grading.grade), grading.at_least ? " or better" : "");
    text_ += fmt::format("grade: {} {}\n", painted(word, bold), one_line(grading.reason));
  }

  const Result& result_;
  bool colour_;
  std::string text_;
};

}  // namespace

std::string text_report(const Result& result, bool colour) { return Writer(result, colour).write(); }

std::string text_finding(const Result& result, const Diagnostic& diagnostic) {
  return Writer(result, false).write(diagnostic);
}

std::string terminal_text(const Result& result, bool colour) {
  if (result.minimisation) return minimisation_summary(*result.minimisation);
  if (const std::optional<engine::Timings>& timings = result.timings) {
    return fmt::format("{} on the {}: µs, as the median of {} calls ± half the interquartile range\n\n{}",
                       result.op, timings->card, timings->calls, timing_table(*timings));
  }
  const std::string text =
      (result.mutation ? mutation_summary(*result.mutation) : "") + text_report(result, colour);
  return result.campaign && result.verdict != Verdict::unusable ? text + campaign_summary(*result.campaign)
                                                                : text;
}

}  // namespace warpcheck::report

#include "engine/known/comments.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/support/files.h"
#include "engine/support/text.h"
#include "runner/system/text.h"

namespace warpcheck::engine {
namespace {

using runner::after;
using runner::before;
using runner::trim;

// Where the line's comment starts.
std::size_t comment_start(std::string_view line) {
  return std::min({line.find("//"), line.find("/*"), line.find('#')});
}

bool is_all_comment(std::string_view line) {
  line = trim(line);
  return line.starts_with("//") || line.starts_with("# ") || line.starts_with("#warpcheck") ||
         (line.starts_with("/*") && line.ends_with("*/"));
}

void read_comment(std::string_view line, const std::string& place, executor::Kind kind,
                  IgnoreComment& found) {
  std::string_view rest = trim(after(line.substr(std::min(comment_start(line), line.size())), "warpcheck:"));
  if (!rest.starts_with("ignore")) return;
  const auto malformed = [&](const std::string& why) {
    found.defect = fmt::format("The comment at {} has no effect, as {}.", place, why);
  };
  rest = trim(after(rest, "ignore"));
  if (!rest.starts_with('(') || !runner::contains(rest, ")"))
    return malformed(fmt::format("it names no kind: write ignore({}) and a reason", name(kind)));
  bool covers = false;
  for (const std::string& word : split(before(rest.substr(1), ")"), ',')) {
    const std::optional<executor::Kind> named = executor::kind_named(trim(word));
    if (!named) return malformed(fmt::format("'{}' is no kind of finding", trim(word)));
    covers = covers || named == kind;
  }
  if (!covers) return;
  found.reason = trim(before(after(rest, ")"), "*/"));
  if (found.reason.empty()) malformed("it gives no reason");
}

}  // namespace

IgnoreComment find_comment(const executor::Finding& finding) {
  std::vector<executor::SourceLine> places = finding.site.lines;
  if (finding.related) std::ranges::copy(finding.related->lines, std::back_inserter(places));
  IgnoreComment found;
  for (const auto& [file, own] : places) {
    const std::vector<std::string> lines = source_lines(file, SIZE_MAX);
    if (own > std::ssize(lines)) continue;
    for (int line = own; line > 0 && (line == own || is_all_comment(lines[line - 1])); --line) {
      const std::string place = fmt::format("{}:{}", std::filesystem::path(file).filename().string(), line);
      read_comment(lines[line - 1], place, finding.kind, found);
      if (!found.reason.empty()) return {found.reason};
    }
  }
  return found;
}

}  // namespace warpcheck::engine

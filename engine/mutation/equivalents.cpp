#include "engine/mutation/equivalents.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/support/files.h"
#include "engine/support/text.h"
#include "runner/system/text.h"

namespace warpcheck::engine {
namespace {

using runner::contains;
using runner::trim;

constexpr std::string_view header = "warpcheck equivalents 1";

std::string text_of(const std::string& path) {
  try {
    return read_file(path, largest_source);
  } catch (const std::system_error& error) {
    throw UsageError(fmt::format("cannot read {}: {}", path, error.code().message()));
  }
}

}  // namespace

void Equivalents::read(const std::string& path) {
  const std::vector<std::string> lines = lines_of(text_of(path));
  if (lines.empty() || trim(lines.front()) != header)
    throw UsageError(fmt::format("{}:1: the first line must be '{}'", path, header));
  Entry entry;
  for (std::size_t n = 1; n < lines.size(); ++n) {
    const std::string_view line = trim(lines[n]);
    if (line.empty() || line.starts_with('#')) continue;
    const auto require = [&](bool holds, std::string_view complaint) {
      if (!holds) throw UsageError(fmt::format("{}:{}: {}", path, n + 1, complaint));
    };
    const std::string_view key = runner::before(line, ":");
    const std::string value(trim(runner::after(line, ":")));
    if (key == "unreachable") {
      entry = {value, Evidence::unreached};
    } else if (key == "same") {
      entry = {value, Evidence::same_results};
    } else if (key == "right") {
      entry = {value, Evidence::other_results};
    } else if (key == "slow") {
      entry = {value, Evidence::inconclusive};
    } else if (key == "in") {
      entry.function = value;
    } else if (key == "at") {
      entry.source = value;
    } else {
      require(key == "change", "a line starts with unreachable:, same:, right:, slow:, in:, at: or change:");
      require(!entry.reason.empty() && !entry.source.empty(), "a change needs a reason and an at: before it");
      entry.change = value;
      entries_.push_back(entry);
    }
    require(!value.empty(), "nothing follows the colon");
  }
}

std::string Equivalents::reason(const Fate& fate, const std::vector<std::string>& sources) const {
  if (fate.kill) return {};
  if (fate.evidence <= Evidence::same_results && !fate.mutant.proof.empty()) return fate.mutant.proof;
  const std::string change = fate.mutant.kind + ": " + fate.mutant.change;
  for (const Entry& entry : entries_) {
    const auto has_source = [&](const std::string& source) { return contains(source, entry.source); };
    if (fate.evidence <= entry.most && contains(fate.mutant.site.kernel, entry.function) &&
        contains(change, entry.change) && std::ranges::any_of(sources, has_source)) {
      return entry.reason;
    }
  }
  return {};
}

}  // namespace warpcheck::engine

#include "executor/checks/device_coverage.h"

#include <algorithm>
#include <map>

#include "executor/machine/launch.h"
#include "executor/machine/tally.h"

namespace warpcheck::executor {
namespace {

using LineCounts = std::map<std::pair<std::string, int>, std::uint64_t>;

// How often each instruction ran.
std::vector<std::uint64_t> executions(const Program& program, const Tally& tally) {
  std::vector<std::uint64_t> counts(program.code.size());
  std::uint64_t running = 0;
  for (std::size_t at = 0; at < counts.size(); ++at) {
    const Instruction& instruction = program.code[at];
    const Tally::Counts& site = tally.counts[at];
    running += site.entries;
    counts[at] =
        instruction.guarded && instruction.flow == Flow::next ? site.guard[1] + site.guard[2] : running;
    if (!instruction.straight) running = 0;
  }
  return counts;
}

// A line counts as often as its busiest instruction.
void add_lines(const ptx::Module& module, const std::map<std::uint32_t, std::uint64_t>& by_location,
               LineCounts& total) {
  LineCounts own;
  for (const auto& [location, count] : by_location) {
    for (const SourceLine& line : source_lines(module, location)) {
      std::uint64_t& most = own[{line.file, line.line}];
      most = std::max(most, count);
    }
  }
  for (const auto& [line, count] : own) total[line] += count;
}

}  // namespace

void DeviceCoverage::on_launch(Launch& launch) {
  auto known = std::ranges::find(launched_, launch.shared_program, &Launched::program);
  if (known == launched_.end()) {
    known = launched_.insert(known, {launch.shared_program, std::make_shared<Tally>(launch.program)});
  }
  launch.tally = known->tally.get();
}

void DeviceCoverage::add_features(Coverage& coverage) const {
  for (const auto& [program, tally] : launched_) {
    const std::uint64_t kernel = std::hash<std::string>{}(program->kernel().name);
    for (std::size_t at = 0; at < program->code.size(); ++at) {
      const Tally::Counts& site = tally->counts[at];
      const auto id = [&](std::size_t part) {
        return static_cast<std::uint32_t>(mix(kernel, at * 8 + part));
      };
      const auto add = [&](std::size_t part, std::uint64_t count) {
        if (count == 0) return;
        coverage.edges.push_back(
            {id(part), static_cast<std::uint32_t>(std::min<std::uint64_t>(count, UINT32_MAX))});
      };
      add(0, site.entries);
      for (std::size_t outcome = 0; outcome < site.guard.size(); ++outcome) {
        add(1 + outcome, site.guard[outcome]);
        add(4 + outcome, site.comparison[outcome]);
      }
      const ptx::Type type = program->code[at].compares;
      site.operands.for_each([&](std::uint64_t a, std::uint64_t b) {
        coverage.comparisons.push_back(
            {id(7), static_cast<std::uint8_t>(size_of(type)), is_float(type), a, b});
      });
    }
  }
}

std::vector<Coverage::Line> DeviceCoverage::lines(std::span<const ptx::Module* const> modules) const {
  LineCounts total;
  for (const ptx::Module* module : modules) {
    std::map<std::uint32_t, std::uint64_t> unreached;
    for (const ptx::Function& function : module->functions) {
      for (const ptx::Statement& statement : function.body) {
        if (!statement.opcode.empty()) unreached.emplace(statement.location, 0);
      }
    }
    add_lines(*module, unreached, total);
  }
  for (const auto& [program, tally] : launched_) {
    const std::vector<std::uint64_t> counts = executions(*program, *tally);
    std::map<std::uint32_t, std::uint64_t> reached;
    for (std::size_t at = 0; at < counts.size(); ++at) {
      if (counts[at] == 0) continue;
      std::uint64_t& most = reached[program->code[at].location];
      most = std::max(most, counts[at]);
    }
    add_lines(*program->module, reached, total);
  }
  std::vector<Coverage::Line> all;
  for (const auto& [line, count] : total) all.push_back({{line.first, line.second}, count});
  return all;
}

}  // namespace warpcheck::executor

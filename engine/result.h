// What the engine learnt of one file and one operator. It is plain data, and outlives the file's build and
// its reference. Source paths are the user's own name for the file, or relative to the current folder below
// that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/explain/heat_map.h"
#include "engine/explain/script.h"
#include "engine/grade/grade.h"
#include "engine/load/answer.h"
#include "engine/mutation/fate.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/corpus/minimise.h"

namespace warpcheck::engine {

// The smallest case that shows a finding.
struct Example {
  properties::Domain domain{};
  std::vector<properties::Domain> domains;  // Every domain that showed the finding.
  std::string input;                        // "count=3, x offset by 1 element".
  std::string values;                       // "x=[1, nan], s=2", where the values matter and are few.
  bool recurs = true;
  std::string unsaved;  // The text of its case file, until that is saved.
  std::string path;     // Of the case file. Empty if there is none.
  std::string replay;   // The command that runs it.
};

struct Diagnostic {
  executor::Finding finding;
  std::optional<Example> example;  // A program that runs by itself has no cases.
  std::optional<HeatMap> heat_map;
  std::string fingerprint;
  // As properties::Counterexample has them.
  bool harmless = false;
  std::optional<properties::Known> known;
};

struct Campaign {
  fuzz::Figures figures;
  fuzz::Lines lines;                   // By the paths that the compiler recorded.
  std::vector<std::string> never_ran;  // "scale.cu: 12-14, 40".
  std::string folder;
};

struct Minimisation {
  fuzz::Minimised figures;
  std::string folder;
};

struct Measurement {
  runner::Timing timing;  // Empty if the candidate cannot run this size.
  std::optional<double> error;
};

struct Row {
  std::string label;
  std::vector<Measurement> measurements;  // One for each candidate.
};

struct Timings {
  std::vector<std::string> candidates;  // The user's file first.
  std::vector<Row> rows;                // One for each size.
  std::string card;
  std::uint32_t calls = 0;  // Of each candidate at each size.
};

// Who does the work of a problem's Model in a solution. An operation that comes several times may be in both.
struct DivisionOfWork {
  std::vector<std::string> replaced;  // The operations of Model that the solution does not ask of PyTorch.
  std::vector<std::string> pytorch;   // Those that it does ask for, be they Model's or not.
};

struct Result {
  std::string file;       // As the request has it.
  std::string op;         // Empty if unknown.
  std::string tolerance;  // "derived" or "estimated".
  properties::Verdict verdict = properties::Verdict::inconclusive;
  std::string message;
  std::optional<executor::SourceLine> where;  // Of the reason that the file could not be run.
  std::optional<CodeBlock> answer;            // If `file` is a model's raw answer.
  int arch = 0;
  std::optional<std::uint64_t> seed;
  std::vector<properties::Precision> precisions;
  std::vector<properties::DomainReport> domains;
  std::vector<Diagnostic> findings;
  std::vector<executor::Limitation> limitations;
  bool nominal_only = false;
  std::vector<std::string> notes;               // What a reader of the verdicts must know.
  std::vector<executor::SourceLine> unreached;  // Of a check that passed.
  std::string replay_options;
  bool recalled = false;                     // It comes from the result cache.
  std::optional<Grading> grading;            // Of a check against a problem.
  std::optional<DivisionOfWork> operations;  // Likewise.
  double cpu_seconds = 0;                    // Of a check. The first operator's has the build too.

  // The operators of one file share its lines, and the last of its results has them.
  fuzz::Lines lines;
  // If a reproducer was asked for and the case ran, one of these two.
  std::optional<Script> reproducer;
  std::string why_no_reproducer;

  // What the tasks of these names add.
  std::optional<Campaign> campaign;
  std::optional<Minimisation> minimisation;
  std::optional<Mutation> mutation;
  std::optional<Timings> timings;
};

std::optional<executor::SourceLine> first_line(const executor::Site& site);
// "scale.cu:7", or the file's name alone.
std::string location(const std::optional<executor::SourceLine>& where, const Result& result);
// "5 s, 2,000 cases (400 a second), 31 edges, 0 findings".
std::string status_of(const fuzz::Figures& figures);

}  // namespace warpcheck::engine

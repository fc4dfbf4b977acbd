// What the engine is asked to do with one file. It is plain data.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "engine/grade/grade.h"
#include "fuzz/campaign/campaign.h"
#include "runner/program/program.h"

namespace warpcheck::engine {

// Which reference the file is held to, and how it is built.
struct Selection {
  // The file decides if both are empty.
  std::string op;  // An operator, or a spec of the file.
  std::string problem;
  std::vector<std::string> definitions;  // C++ files that define more operators.
  runner::BuildOptions build;
  bool add_gpu = true;  // A machine with a GPU repeats there what the executor has run.
  reference::Allowances allowances;
  // "fp32", "fp16" or "bf16": a problem's inputs and both models are cast to it. Empty leaves their types.
  std::string precision;
  // The user's code runs in a sandbox, which shows it these files and folders too. The first request with one
  // confines every later one of its process.
  bool sandbox = false;
  std::vector<std::string> readable;
};

// Judges the file on generated cases.
struct Check {
  std::vector<properties::Domain> domains;  // All, if empty.
  std::optional<std::uint64_t> seed;        // A new one, if empty.
  std::optional<std::uint64_t> cases;
  bool full = false;
  std::optional<std::uint64_t> timeout;  // In seconds of processor time.
  std::optional<Grade> require;          // The check ends once it is known whether the file has this grade.
};

// Judges the file on one saved case.
struct Replay {
  std::string case_file;
  bool reproducer = false;  // Asks for Result::reproducer.
};

// Runs a corpus on the file, and searches on from there. fuzz::CampaignOptions describes the fields.
struct Fuzz {
  using Search = fuzz::CampaignOptions::Search;

  std::string corpus;
  Search search = Search::guided;
  std::vector<properties::Domain> domains;  // All, if empty.
  std::optional<std::uint64_t> seconds;     // If empty, a minute, or no limit with `cases`.
  std::optional<std::uint64_t> cases;
  bool stop_at_fault = false;
  std::optional<std::uint64_t> seed;  // A new one, if empty.
  unsigned jobs = 1;
};

// Cuts a corpus down to few cases that cover as much of the file.
struct Minimise {
  std::string corpus;
  double seconds = INFINITY;
};

// Plants one fault at a time in a right file, and tells which of them a check finds.
struct Mutate {
  std::vector<std::string> equivalents;  // Files of reasons.
  std::set<std::string> kinds;           // All, if empty.
  std::uint64_t seed = 1;
  std::uint64_t limit = 300;
  std::uint64_t least_score = 0;  // In percent.
  std::optional<std::uint64_t> cases;
  std::uint64_t jobs = 1;
};

// Times the file on the GPU, once its result is right.
struct Bench {
  std::vector<std::string> sizes;  // As parse_workload() reads them. The nominal size, if empty.
};

struct Request {
  std::string file;
  Selection selection;
  bool strict = false;   // Warnings are faults.
  bool figures = false;  // Asks for heat maps and for Result::lines.
  std::string baseline;  // The path of a JSON report whose findings are known.
  std::variant<Check, Replay, Fuzz, Minimise, Mutate, Bench, runner::ProgramRequest> task;
};

// The options that judge another case as the request does, quoted for a shell. They must come last.
std::string replay_options(const Request& request);

std::uint64_t new_seed();

// How many files or mutants to work on at once, unless the user says: the cores, 8 at most.
std::uint64_t default_jobs();

}  // namespace warpcheck::engine

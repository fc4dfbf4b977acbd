// Holds the executor to the answers that a GPU gave.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "executor/conformance/experiment.h"
#include "executor/conformance/values.h"
#include "executor/testing/rig.h"

namespace warpcheck::conformance {
namespace {

using std::uint64_t;

constexpr int shard_count = 4;

std::ifstream open_data(const std::string& name) {
  return std::ifstream(WARPCHECK_SOURCE_DIR "/executor/conformance/" + name);
}

std::vector<std::string> read_answers() {
  std::vector<std::string> answers;
  std::ifstream file = open_data("answers.txt");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with('#')) answers.push_back(line);
  }
  return answers;
}

bool is_close(const Experiment& experiment, FloatFormat format, uint64_t ours, uint64_t theirs) {
  const uint64_t sign = uint64_t{1} << (format.bits() - 1);
  const uint64_t unit = uint64_t{1} << format.fraction_bits;
  const uint64_t infinity = sign - unit;
  const uint64_t a = ours & (sign - 1);
  const uint64_t b = theirs & (sign - 1);
  if (a > infinity || b > infinity) return a > infinity && b > infinity;
  return ((ours ^ theirs) & sign) == 0 && std::max(a, b) - std::min(a, b) <= experiment.tolerance;
}

// Empty if all is well.
std::string compare_approximately(const Experiment& experiment, std::span<const uint64_t> results,
                                  const std::string& answer) {
  const std::string& type = experiment.operands[0].type;
  const FloatFormat format = *float_format(type);
  std::istringstream stream(answer);
  for (std::size_t n = 0; n < results.size(); ++n) {
    uint64_t theirs = 0;
    (stream >> std::hex >> theirs).ignore();
    for (int shift = 0; shift < bits_of(type); shift += format.bits()) {
      if (stream && is_close(experiment, format, results[n] >> shift, theirs >> shift)) continue;
      return fmt::format("thread {} gives {:x}, and the GPU {:x}", n, results[n], theirs);
    }
  }
  return "";
}

// With WARPCHECK_CONFORMANCE_DIR set to the recorder's folder, tells where an exact experiment differs.
std::string first_differences(const Experiment& experiment, std::size_t number,
                              std::span<const uint64_t> results) {
  const char* folder = std::getenv("WARPCHECK_CONFORMANCE_DIR");
  if (folder == nullptr) return "";
  std::vector<uint64_t> theirs(results.size());
  std::ifstream(fmt::format("{}/{}.results", folder, number))
      .read(reinterpret_cast<char*>(theirs.data()), theirs.size() * sizeof theirs[0]);
  const std::vector<uint64_t> memory = experiment.initial_memory();
  std::string text;
  int count = 0;
  for (std::size_t n = 0; n < results.size(); ++n) {
    if (results[n] == theirs[n] || ++count > 3) continue;
    text += fmt::format(" [{}: {:x} for {:x} from", n, results[n], theirs[n]);
    for (std::size_t k = 0; k < std::min<std::size_t>(experiment.operands.size(), 5); ++k) {
      if (!experiment.operands[k].result)
        text += fmt::format(" {:x}", memory[k * experiment.threads() + n % experiment.threads()]);
    }
    text += "]";
  }
  return fmt::format(" in {} results:{}", count, text);
}

std::string disagreement(const Experiment& experiment, std::size_t number, const std::string& answer) {
  executor::testing::Rig rig(experiment.ptx);
  const auto buffer = rig.buffer("memory", experiment.initial_memory());
  rig.launch("experiment", experiment.threads() / experiment.block_threads, experiment.block_threads,
             {buffer});
  if (!rig.limitations.empty()) return "we lack " + rig.limitations[0].what;
  if (!rig.findings.empty()) return "false alarm: " + rig.findings[0].message;
  const std::vector<uint64_t> results = experiment.results(rig.read<uint64_t>(buffer));
  if (experiment.tolerance) return compare_approximately(experiment, results, answer);
  return experiment.answer(results) == answer ? ""
                                              : "differs" + first_differences(experiment, number, results);
}

class Conformance : public ::testing::TestWithParam<int> {};

TEST_P(Conformance, TheExecutorGivesWhatTheGpuGave) {
  std::ostringstream forms;
  forms << open_data("forms.txt").rdbuf();
  const std::vector<Experiment> experiments = all_experiments(forms.str());
  const std::vector<std::string> answers = read_answers();
  ASSERT_EQ(answers.size(), experiments.size()) << "the experiments have changed: record the answers again";
  int compared = 0;
  for (std::size_t n = GetParam(); n < experiments.size(); n += shard_count) {
    if (answers[n] == "-") continue;
    const std::string problem = disagreement(experiments[n], n, answers[n]);
    if (!problem.empty())
      ADD_FAILURE() << "experiment " << n << ", " << experiments[n].name << ": " << problem;
    ++compared;
  }
  EXPECT_GT(compared, 0);
}

INSTANTIATE_TEST_SUITE_P(Shards, Conformance, ::testing::Range(0, shard_count));

}  // namespace
}  // namespace warpcheck::conformance

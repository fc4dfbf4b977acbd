// A kernel and its operands, to be run on a GPU and on the executor alike.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpcheck::conformance {

// An array that the kernel reads or writes.
struct Operand {
  std::string type;  // As forms.txt names it.
  bool source = false;
  bool result = false;
  bool moderate = false;
  std::uint32_t words_per_thread = 1;  // More for a tile, of which a warp or a block gets the address.
};

// The kernel `experiment` takes one pointer: to its operands' arrays in order, and then 16 bytes for each
// thread.
struct Experiment {
  std::string name;
  std::string ptx;
  std::vector<Operand> operands;
  // For an approximate form: the units in the last place by which a result may miss.
  std::optional<std::uint64_t> tolerance;
  std::uint32_t block_threads = 64;

  // The answers hold an approximate form's results in full, so it has fewer.
  [[nodiscard]] std::uint32_t threads() const { return tolerance ? 256 : 2048; }
  [[nodiscard]] std::vector<std::uint64_t> initial_memory() const;
  // The results in the memory after a run. Which NaN a float64 is depends on how ptxas orders operands, so
  // all become one.
  [[nodiscard]] std::vector<std::uint64_t> results(std::span<const std::uint64_t> memory) const;
  // What the answers hold: a digest of the results, or each of them for an approximate form.
  [[nodiscard]] std::string answer(std::span<const std::uint64_t> results) const;
};

// From a form's text, with its choices made. `body` may use labels, and %shared_start.
Experiment make_experiment(std::string name, std::string_view body);

// Those of forms.txt, whose text this takes.
std::vector<Experiment> all_experiments(std::string_view forms);

}  // namespace warpcheck::conformance

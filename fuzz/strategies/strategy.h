// The interface between a campaign and the ways in which it chooses cases.
#pragma once

#include <memory>
#include <vector>

#include "fuzz/coverage/tracer.h"
#include "fuzz/tapes.h"

namespace warpcheck::fuzz {

// What a case was the first in its campaign to do.
struct Novelty {
  bool feature = false;
  bool edge = false;
  // All of its features, numbered densely. Empty if an earlier case without a fault had just the same.
  std::vector<std::uint32_t> numbers;
};

// One thread of a campaign, with its own worker process. It judges and records the cases that it is given.
class Job {
 public:
  virtual ~Job() = default;

  [[nodiscard]] virtual unsigned ordinal() const = 0;
  // In the unit of Judgement::cost and not in seconds, so that one job repeats a seed's cases.
  [[nodiscard]] virtual double spent() const = 0;
  virtual std::uint64_t random() = 0;
  virtual Tapes& tapes() = 0;

  virtual Novelty run(const TapedCase& taped) = 0;
};

// The jobs of a campaign share one object of each strategy, and call it at the same time.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // Hears of every case, whichever strategy chose it, on the thread of the job that ran it.
  virtual void observe(const Job& /*job*/, const TapedCase& /*taped*/, const Execution& /*execution*/,
                       const Novelty& /*novelty*/) {}
  // Has the job run about one case. False if the strategy has none to offer now.
  virtual bool step(Job& job) = 0;
};

// What a step costs that runs no case.
inline constexpr double idle_cost = 1e4;

struct SearchSpace {
  std::vector<properties::CaseSpace> spaces;  // One for each variant.
  std::vector<Domain> domains;
  unsigned jobs = 1;
};

std::unique_ptr<Strategy> make_libfuzzer(const SearchSpace& search);
std::unique_ptr<Strategy> make_solver(const SearchSpace& search);
std::unique_ptr<Strategy> make_constants(const SearchSpace& search);
std::unique_ptr<Strategy> make_walk(const SearchSpace& search);
std::unique_ptr<Strategy> make_random(const SearchSpace& search);

}  // namespace warpcheck::fuzz

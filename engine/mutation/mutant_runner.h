// Runs mutants on the cases of a right file's check, the likeliest killers first.
#pragma once

#include <map>

#include "engine/mutation/allclose.h"
#include "engine/mutation/fate.h"

namespace warpcheck::engine {

class MutantRunner {
 public:
  MutantRunner(std::vector<KnownCase> cases, Allclose allclose)
      : cases_(std::move(cases)), allclose_(std::move(allclose)), kills_(cases_.size()) {}

  // Those at a line of the user's own, not yet tried.
  [[nodiscard]] std::vector<Fate> list_mutants(runner::Subject& subject) const;
  // Drops the mutants of kernels that no case launches.
  void keep_launched_kernels(std::vector<Fate>& fates) const;
  // Several threads may call it at once, each with its own load of the file.
  void run(Fate& fate, runner::Subject& subject) const;
  // Its killer is tried earlier from now on.
  void learn(const Fate& fate);

 private:
  // The cases that reach the mutant.
  [[nodiscard]] std::vector<std::size_t> order_for(const executor::Mutant& mutant) const;

  std::vector<KnownCase> cases_;
  Allclose allclose_;
  std::vector<std::map<std::string, int>> kills_;  // For each case, by the kind of mutant.
};

}  // namespace warpcheck::engine

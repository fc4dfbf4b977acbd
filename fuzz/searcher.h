// One thread of a campaign: it chooses the next case, runs it, and tells the ledger.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "fuzz/engine.h"
#include "fuzz/ledger.h"

namespace warpcheck::fuzz {

class Searcher {
 public:
  Searcher(runner::Subject& subject, const properties::Target& target, const CampaignOptions& options,
           Ledger& ledger, unsigned ordinal);

  // The corpus; on the first thread the cases of a check; then the search, until the budget is used.
  void run();

 private:
  // A way of choosing cases. Each gets its share of the cost, as long as it has any to offer.
  struct Strategy {
    bool (Searcher::*step)();
    double share;
    double spent = 0;
  };

  void run_corpus();
  void run_check();
  void search(std::vector<Strategy> strategies);

  // Each runs about one case, and is false if it had none.
  bool mutate();
  bool solve();
  bool plant();
  bool walk();
  bool draw();
  bool visit();
  // Takes many glances, since a reset must follow them.
  bool survey();

  [[nodiscard]] Scale affordable() const;
  std::optional<Answer> run_tape(const Tape& tape);
  void follow(const Candidate& candidate);
  News run_new(const Candidate& candidate);
  Trial trace(const Case& c, Tracer::Detail detail = Tracer::Detail::features);
  News settle(const Candidate& candidate, const Trial& trial, bool stored);
  std::uint64_t random() { return runner::hash_at(seed_, draws_++); }

  const properties::Target& target_;
  const CampaignOptions& options_;
  Ledger& ledger_;
  const unsigned ordinal_;
  const std::uint64_t seed_;
  std::uint64_t draws_ = 0;
  Tracer tracer_;
  Tapes tapes_;
  std::optional<Engine> engine_;
  std::size_t discoveries_told_ = 0;
  std::deque<Tape> retries_;
  // Since when the thread has been busy with the present case, choosing it included.
  std::chrono::steady_clock::time_point case_start_ = std::chrono::steady_clock::now();

  // Costs are those of Judgement and not seconds, so that one thread repeats a seed's cases.
  double spent_ = 0;
  // On tapes. The larger scales start in debt, so that one slow case cannot hold up the first discoveries.
  std::array<double, 3> spent_by_scale_{0, 1e6, 1e7};
};

}  // namespace warpcheck::fuzz

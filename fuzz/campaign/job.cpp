#include "fuzz/campaign/job.h"

#include <algorithm>

#include "properties/check.h"

namespace warpcheck::fuzz {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t longest_history = 2000;
// What a campaign adds to Judgement::cost, in its unit.
constexpr double reset_cost = 3e5;
constexpr double case_cost = 2e4;
constexpr double python_call_cost = 6e4;
constexpr double feature_cost = 8;

struct OutOfTime {};

class CampaignJob final : public Job {
 public:
  CampaignJob(runner::Subject& subject, const properties::Target& target, const CampaignOptions& options,
              CampaignState& state, unsigned ordinal)
      : target_(target),
        options_(options),
        state_(state),
        ordinal_(ordinal),
        seed_(runner::hash_at(options.seed, ordinal)),
        tracer_(subject, options.strict),
        tapes_(target, subject.interface(), options.domains) {}

  void run_all() {
    tracer_.reset();
    run_corpus();
    if (options_.search == CampaignOptions::Search::none) return;
    if (ordinal_ == 0 && options_.check_first) run_check();
    if (tapes_.decode({}, Scale::large)) search();
  }

  [[nodiscard]] unsigned ordinal() const override { return ordinal_; }
  [[nodiscard]] double spent() const override { return spent_; }
  std::uint64_t random() override { return runner::hash_at(seed_, draws_++); }
  Tapes& tapes() override { return tapes_; }

  Novelty run(const TapedCase& taped) override {
    const Case& c = taped.c;
    const Execution execution = trace(c);
    // If plain inputs go wrong at these sizes too, the fault is none of this domain's.
    const bool varied =
        c.domain == Domain::values || c.domain == Domain::layout || c.domain == Domain::streams;
    if (varied && execution.judgement.faulted()) {
      const std::optional<TapedCase> plain = tapes_.decode_at(
          Tapes::random(random(), variant_number(*c.op, c.precision)), Domain::shapes, c.sizes);
      if (plain && plain->c.domain == Domain::shapes) {
        const Execution of_plain = trace(plain->c);
        if (of_plain.judgement.faulted()) return record(*plain, of_plain, false);
      }
    }
    return record(taped, execution, false);
  }

 private:
  void run_corpus() {
    while (!state_.stopped()) {
      std::optional<StoredCase> stored = state_.next_stored();
      if (!stored) return;
      if (!can_run(tracer_, target_, stored->c)) {
        state_.count_foreign();
        continue;
      }
      const Execution execution = trace(stored->c, Tracer::Detail::lines);
      state_.record(execution.lines);
      Tape tape = Tapes::encode(stored->c, stored->hint.empty() ? Tapes::random(random()) : stored->hint);
      record({std::move(stored->c), std::move(tape)}, execution, true);
    }
  }

  // A plan reaches every domain's landmarks sooner than any search.
  void run_check() {
    const auto run_case = [&](const Case& c) {
      if (state_.budget_used() >= 0.5) throw OutOfTime();
      Execution execution = trace(c);
      record({c, Tapes::encode(c, {})}, execution, false);
      return std::move(execution.judgement);
    };
    try {
      const properties::Report report = properties::check(tracer_, target_,
                                                          {.domains = options_.domains,
                                                           .seed = options_.seed,
                                                           .strict = options_.strict,
                                                           .run_case = run_case});
      if (report.compared_elsewhere) state_.note_compared_elsewhere();
    } catch (const OutOfTime&) {
      return;
    }
  }

  // The next turn goes to the strategy that has had the least of its share.
  void search() {
    std::vector<double> used(state_.strategies().size());
    while (state_.budget_used() < 1) {
      runner::throw_if_interrupted();
      run_corpus();
      const auto least = std::ranges::min_element(used);
      const auto& [strategy, share] = state_.strategies().at(least - used.begin());
      const double before = spent_;
      const bool had_case = strategy->step(*this);
      *least += (had_case ? spent_ - before : idle_cost) / share;
    }
  }

  Execution trace(const Case& c, Tracer::Detail detail = Tracer::Detail::features) {
    Execution execution = tracer_.trace(c, detail);
    const properties::Judgement& judgement = execution.judgement;
    const bool completed = judgement.status == properties::Status::completed;
    const bool whole = completed || judgement.status == properties::Status::refused;
    spent_ += judgement.cost + case_cost + feature_cost * static_cast<double>(execution.features.size());
    if (tracer_.interface() == runner::Interface::pytorch) spent_ += python_call_cost;
    if (!whole || judgement.statistics.sampled) spent_ += reset_cost;
    if (completed) tapes_.observe(c, judgement);
    return execution;
  }

  Novelty record(const TapedCase& taped, const Execution& execution, bool stored) {
    Novelty novelty = state_.record(taped, execution, stored);
    for (const auto& [strategy, share] : state_.strategies())
      strategy->observe(*this, taped, execution, novelty);
    const auto now = Clock::now();
    state_.count_time(taped.c, std::chrono::duration_cast<std::chrono::microseconds>(now - case_start_));
    state_.findings().examine(tracer_, taped.c, execution);
    case_start_ = execution.judgement.observations.empty() ? now : Clock::now();
    // Lines take longer to count than edges, and only a new edge can bring a new one.
    if (novelty.edge && !stored) state_.record(trace(taped.c, Tracer::Detail::lines).lines);
    if (tracer_.history().size() >= longest_history) tracer_.reset();
    return novelty;
  }

  const properties::Target& target_;
  const CampaignOptions& options_;
  CampaignState& state_;
  const unsigned ordinal_;
  const std::uint64_t seed_;
  std::uint64_t draws_ = 0;
  Tracer tracer_;
  Tapes tapes_;
  // Since when the job has been busy with the present case, choosing it included.
  Clock::time_point case_start_ = Clock::now();
  double spent_ = 0;
};

}  // namespace

void run_job(runner::Subject& subject, const properties::Target& target, const CampaignOptions& options,
             CampaignState& state, unsigned ordinal) {
  CampaignJob(subject, target, options, state, ordinal).run_all();
}

}  // namespace warpcheck::fuzz

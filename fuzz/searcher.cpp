#include "fuzz/searcher.h"

#include <algorithm>

#include "properties/check.h"

namespace warpcheck::fuzz {
namespace {

using Search = CampaignOptions::Search;

constexpr std::size_t longest_history = 2000;
// In the unit of Judgement::cost.
constexpr double reset_cost = 3e5;
constexpr double idle_cost = 1e4;
// What a campaign adds to a case.
constexpr double case_cost = 2e4;
constexpr double feature_cost = 8;
constexpr double survey_batch_cost = 8e6;
constexpr double glances_in_a_batch = 1000;  // Where a call is slow, so is a reset.
constexpr double far_survey_weight = 64;

struct OutOfTime {};

}  // namespace

Searcher::Searcher(runner::Subject& subject, const properties::Target& target, const CampaignOptions& options,
                   Ledger& ledger, unsigned ordinal)
    : target_(target),
      options_(options),
      ledger_(ledger),
      ordinal_(ordinal),
      seed_(runner::hash_at(options.seed, ordinal)),
      tracer_(subject, options.strict),
      tapes_(target, subject.interface(), options.domains) {}

void Searcher::run() {
  tracer_.reset();
  run_corpus();
  if (options_.search == Search::none) return;
  if (ordinal_ == 0) run_check();
  if (!tapes_.decode({}, Scale::large)) return;
  if (options_.search == Search::unguided) return search({{&Searcher::draw, 1}});
  engine_.emplace(random());
  case_start_ = std::chrono::steady_clock::now();
  search({{&Searcher::mutate, 4},
          {&Searcher::solve, 3},
          {&Searcher::plant, 1},
          {&Searcher::survey, 20},
          {&Searcher::visit, 3},
          {&Searcher::walk, 2},
          {&Searcher::draw, 1}});
}

void Searcher::run_corpus() {
  while (!ledger_.stopped()) {
    std::optional<StoredCase> stored = ledger_.next_stored();
    if (!stored) return;
    if (!can_run(tracer_, target_, stored->c)) {
      ledger_.count_foreign();
      continue;
    }
    const Trial trial = trace(stored->c, Tracer::Detail::lines);
    ledger_.record(trial.lines);
    Tape tape = Tapes::encode(stored->c, stored->hint.empty() ? Tapes::random(random()) : stored->hint);
    settle({std::move(stored->c), std::move(tape)}, trial, true);
  }
}

// A plan reaches every domain's landmarks sooner than any search.
void Searcher::run_check() {
  const auto run_case = [&](const Case& c) {
    if (ledger_.share_used() >= 0.5) throw OutOfTime();
    Trial trial = trace(c);
    settle({c, Tapes::encode(c, {})}, trial, false);
    return std::move(trial.judgement);
  };
  try {
    const properties::Report report = properties::check(tracer_, target_,
                                                        {.domains = options_.domains,
                                                         .seed = options_.seed,
                                                         .strict = options_.strict,
                                                         .run_case = run_case});
    if (report.compared_elsewhere) ledger_.note_compared_elsewhere();
  } catch (const OutOfTime&) {
    return;
  }
}

void Searcher::search(std::vector<Strategy> strategies) {
  while (ledger_.share_used() < 1) {
    runner::throw_if_interrupted();
    run_corpus();
    Strategy& next = *std::ranges::min_element(strategies, {},
                                               [](const Strategy& each) { return each.spent / each.share; });
    const double before = spent_;
    next.spent += (this->*next.step)() ? spent_ - before : idle_cost;
  }
}

bool Searcher::mutate() {
  Tape tape = engine_->propose();
  // libFuzzer hears of the other strategies and threads in place of its own proposals.
  if (const std::optional<Answer> discovery = ledger_.discovery(discoveries_told_)) {
    ++discoveries_told_;
    engine_->answer(*discovery);
    return true;
  }
  // A mutation may make the generator draw more than the tape holds.
  const Tape more = Tapes::random(random());
  tape.insert(tape.end(), more.begin(), more.end());
  const std::optional<Answer> answer = run_tape(tape);
  engine_->answer(answer.value_or(Answer{.tape = more}));
  return answer.has_value();
}

bool Searcher::solve() {
  if (!retries_.empty()) {
    const std::optional<Candidate> candidate = tapes_.decode(retries_.front(), Scale::large);
    retries_.pop_front();
    if (candidate) run_new(*candidate);
    return true;
  }
  const std::optional<Lead> lead = ledger_.next_lead();
  if (!lead) return false;
  const Tape tape = Tapes::random(random(), lead->precision);
  std::optional<Candidate> candidate = tapes_.decode_at(tape, lead->domain, lead->sizes);
  // Where sizes depend on each other, others may go with the one that matters.
  for (int attempt = 0; !candidate && target_.op->draw_sizes && attempt < 8; ++attempt) {
    const std::optional<Candidate> other = tapes_.decode(Tapes::random(random()), Scale::small);
    if (!other) continue;
    Sizes sizes = other->c.sizes;
    sizes[lead->axis] = lead->sizes[lead->axis];
    candidate = tapes_.decode_at(tape, lead->domain, sizes);
  }
  if (candidate) follow(*candidate);
  return true;
}

bool Searcher::survey() {
  Survey& survey = ledger_.survey();
  double cost = 0;
  const Look look = [&](const Spot& spot) {
    const std::optional<Case> c =
        ledger_.share_used() < 1 ? tapes_.bare(spot.precision, spot.sizes) : std::nullopt;
    Glance glance = c ? tracer_.glance(*c) : Glance{.cost = idle_cost};
    cost += glance.cost;
    return glance;
  };
  const double batch_cost = survey_batch_cost + glances_in_a_batch * extra_call_cost(tracer_.interface());
  while (cost < batch_cost && ledger_.share_used() < 1) {
    if (!survey.advance(look)) return false;
  }
  tracer_.reset();
  spent_ += (cost + reset_cost) * (survey.is_far() ? far_survey_weight : 1);
  case_start_ = std::chrono::steady_clock::now();
  return true;
}

bool Searcher::visit() {
  const std::optional<Spot> sight = ledger_.survey().next_sight();
  if (!sight) return false;
  const std::optional<Candidate> candidate =
      tapes_.decode_at(Tapes::random(random(), sight->precision), Domain::shapes, sight->sizes);
  if (candidate) follow(*candidate);
  return candidate.has_value();
}

// The first values on a new path may not show that it is wrong.
void Searcher::follow(const Candidate& candidate) {
  if (!run_new(candidate).edge || candidate.c.extent != executor::Extent::automatic) return;
  for (int k = 0; k < 2; ++k) retries_.push_back(Tapes::encode(candidate.c, Tapes::random(random())));
}

bool Searcher::plant() {
  std::optional<Case> c = ledger_.constants().next();
  if (!c && ledger_.constants().any()) {
    const Scale scale = random() % 4 == 0 ? Scale::medium : Scale::small;
    const std::optional<Candidate> drawn = tapes_.decode(Tapes::plain(random()), scale);
    if (drawn && drawn->c.domain == Domain::shapes && drawn->c.extent == executor::Extent::automatic)
      c = ledger_.constants().plant(drawn->c, random());
  }
  if (c) run_new({*c, Tapes::encode(*c, {})});
  return c.has_value();
}

bool Searcher::walk() {
  const std::optional<SizeWalk::Step> step = ledger_.next_step();
  if (!step) return false;
  const std::optional<Candidate> candidate =
      tapes_.decode_at(Tapes::random(random(), step->spot.precision), Domain::shapes, step->spot.sizes);
  const double before = spent_;
  if (candidate) run_new(*candidate);
  ledger_.charge_step(step->lane, candidate ? spent_ - before : idle_cost);
  return candidate.has_value();
}

bool Searcher::draw() { return run_tape(Tapes::random(random())).has_value(); }

// Half of the cost goes to small cases, and a quarter to each of the other scales.
Scale Searcher::affordable() const {
  const auto& [small, medium, large] = spent_by_scale_;
  if (2 * medium >= small) return Scale::small;
  return 2 * large >= small ? Scale::medium : Scale::large;
}

std::optional<Answer> Searcher::run_tape(const Tape& tape) {
  const std::optional<Candidate> candidate = tapes_.decode(tape, affordable());
  if (!candidate) return std::nullopt;
  const double before = spent_;
  const Scale scale = tapes_.scale(candidate->c);
  News news = run_new(*candidate);
  spent_by_scale_.at(static_cast<std::size_t>(scale)) += spent_ - before;
  return std::move(news.answer);
}

News Searcher::run_new(const Candidate& candidate) {
  const Case& c = candidate.c;
  const Trial trial = trace(c);
  // If plain inputs go wrong at these sizes too, the fault is none of this domain's.
  const bool varied = c.domain == Domain::values || c.domain == Domain::layout || c.domain == Domain::streams;
  if (varied && trial.judgement.faulted()) {
    const std::optional<Candidate> plain =
        tapes_.decode_at(Tapes::random(random(), c.precision), Domain::shapes, c.sizes);
    if (plain && plain->c.domain == Domain::shapes) {
      const Trial plain_trial = trace(plain->c);
      if (plain_trial.judgement.faulted()) return settle(*plain, plain_trial, false);
    }
  }
  return settle(candidate, trial, false);
}

Trial Searcher::trace(const Case& c, Tracer::Detail detail) {
  Trial trial = tracer_.trace(c, detail);
  const properties::Judgement& judgement = trial.judgement;
  const bool completed = judgement.status == properties::Status::completed;
  const bool whole = completed || judgement.status == properties::Status::refused;
  spent_ += judgement.cost + extra_call_cost(tracer_.interface()) + case_cost +
            feature_cost * static_cast<double>(trial.features.size());
  if (!whole || judgement.statistics.sampled) spent_ += reset_cost;
  if (completed) tapes_.observe(c, judgement.statistics);
  return trial;
}

News Searcher::settle(const Candidate& candidate, const Trial& trial, bool stored) {
  News news = ledger_.record(candidate, trial, stored);
  const auto now = std::chrono::steady_clock::now();
  ledger_.count_time(candidate.c, std::chrono::duration_cast<std::chrono::microseconds>(now - case_start_));
  ledger_.findings().examine(tracer_, candidate.c, trial);
  case_start_ = trial.judgement.observations.empty() ? now : std::chrono::steady_clock::now();
  // Lines take longer to count than edges, and only a new edge can bring a new one.
  if (news.edge && !stored) ledger_.record(trace(candidate.c, Tracer::Detail::lines).lines);
  if (tracer_.history().size() >= longest_history) tracer_.reset();
  return news;
}

}  // namespace warpcheck::fuzz

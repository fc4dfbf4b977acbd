#include "fuzz/campaign/state.h"

#include <algorithm>
#include <numeric>

namespace warpcheck::fuzz {
namespace {

using Search = CampaignOptions::Search;

constexpr std::size_t most_paths = 1 << 20;

}  // namespace

CampaignState::CampaignState(const properties::Target& target, runner::Interface interface,
                             const CampaignOptions& options)
    : options_(options),
      findings_([this](const std::vector<Feature>& features) { return suspects(features); },
                [this](const properties::Counterexample& example) { announce(example); }),
      report_{.op = target.op, .precisions = target.precisions, .notes = target.op->notes},
      corpus_(options.corpus, *target.op, options.complain) {
  for (const Domain domain : properties::all_domains) {
    if (std::ranges::count(options.domains, domain) != 0) report_.domains.push_back({domain});
  }
  if (options.search == Search::none) return;
  const SearchSpace search{spaces_of(target, interface), options.domains, options.jobs};
  const bool guided = options.search == Search::guided;
  for (const StrategyRow& row : guided ? options.strategies : std::vector{random_strategy()})
    strategies_.push_back({row.make(search), row.share});
}

Novelty CampaignState::record(const TapedCase& taped, const Execution& execution, bool stored) {
  const Case& c = taped.c;
  const properties::Judgement& judgement = execution.judgement;

  const std::scoped_lock lock(mutex_);
  ++figures_.cases;
  figures_.read += stored ? 1 : 0;
  properties::DomainReport& tally =
      *std::ranges::find(report_.domains, c.domain, &properties::DomainReport::domain);
  // The report gives the blocks of the nominal case, and not their sum over its repeats.
  if (c.domain == Domain::nominal) tally.blocks = tally.blocks_run = 0;
  tally.count(judgement);
  if (judgement.limitation) report_.add_limitation(*judgement.limitation);
  for (const std::string& law : judgement.laws_held) ++report_.laws_held[law];

  Novelty novelty = add_features(execution);
  if (novelty.feature && !stored && !save(taped)) unsaved_.push_back(taped);
  return novelty;
}

Novelty CampaignState::add_features(const Execution& execution) {
  const bool sound = !execution.judgement.faulted();
  // Most cases go just as an earlier one went, and have nothing to tell.
  if (sound_paths_.size() == most_paths) sound_paths_.clear();
  const std::uint64_t path =
      std::accumulate(execution.features.begin(), execution.features.end(), std::uint64_t{0});
  if (sound && !sound_paths_.insert(path).second) return {};

  Novelty novelty;
  for (const Feature feature : execution.features) {
    const auto [known, is_new] =
        features_.try_emplace(feature, Known{static_cast<std::uint32_t>(features_.size())});
    known->second.sound = known->second.sound || sound;
    novelty.numbers.push_back(known->second.number);
    if (!is_new) continue;
    novelty.feature = true;
    figures_.edges += kind_of(feature) == FeatureKind::edge ? 1 : 0;
    novelty.edge = novelty.edge || kind_of(feature) == FeatureKind::edge;
  }
  return novelty;
}

void CampaignState::record(const Lines& lines) {
  const std::scoped_lock lock(mutex_);
  lines_.add(lines);
}

void CampaignState::count_time(const Case& c, std::chrono::microseconds time) {
  if (c.extent == executor::Extent::sampled || properties::largest_array(*c.op, c.sizes) > small_elements)
    return;
  const std::scoped_lock lock(mutex_);
  ++figures_.small_cases;
  figures_.small_microseconds += time.count();
}

void CampaignState::count_foreign() {
  const std::scoped_lock lock(mutex_);
  ++figures_.foreign;
}

void CampaignState::note_compared_elsewhere() {
  const std::scoped_lock lock(mutex_);
  report_.compared_elsewhere = true;
}

bool CampaignState::save(const TapedCase& taped) {
  try {
    corpus_.add(taped.c, taped.tape);
    ++figures_.added;
    return true;
  } catch (const runner::LoadError& error) {
    if (unsaved_.empty()) options_.complain(error.what() + std::string("; will try again at the end"));
    return false;
  }
}

void CampaignState::read_corpus() {
  const std::scoped_lock lock(mutex_);
  for (StoredCase& each : corpus_.read_new()) {
    if (std::ranges::count(options_.domains, each.c.domain) != 0) stored_.push_back(std::move(each));
  }
}

std::optional<StoredCase> CampaignState::next_stored() {
  const std::scoped_lock lock(mutex_);
  if (stored_.empty()) return std::nullopt;
  StoredCase first = std::move(stored_.front());
  stored_.pop_front();
  return first;
}

double CampaignState::budget_used() const {
  if (stopped_) return 1;
  const Figures now = figures();
  const double of_time = static_cast<double>(now.milliseconds + 1) / (1000 * options_.seconds);
  if (!options_.cases) return of_time;
  return std::max(of_time, static_cast<double>(now.cases - now.read) / static_cast<double>(*options_.cases));
}

std::vector<Feature> CampaignState::suspects(const std::vector<Feature>& features) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Feature> found;
  for (const Feature feature : features) {
    if (kind_of(feature) != FeatureKind::edge) continue;
    const auto known = features_.find(feature);
    if (known == features_.end() || !known->second.sound) found.push_back(feature);
  }
  return found;
}

void CampaignState::announce(const properties::Counterexample& example) {
  {
    const std::scoped_lock lock(mutex_);
    ++figures_.findings;
  }
  options_.on_finding(example);
  if (options_.stop_at_fault && example.finding.severity == executor::Severity::fault) stop();
}

Figures CampaignState::figures() const {
  const std::scoped_lock lock(mutex_);
  Figures now = figures_;
  now.milliseconds =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start_)
          .count();
  now.features = features_.size();
  now.unsaved = unsaved_.size();
  now.damaged = corpus_.damaged();
  return now;
}

CampaignResult CampaignState::conclude() {
  std::vector<properties::Counterexample> findings = findings_.all();
  CampaignResult result;
  {
    const std::scoped_lock lock(mutex_);
    std::vector<TapedCase> lost;
    for (const TapedCase& taped : unsaved_) {
      if (!save(taped)) lost.push_back(taped);
    }
    unsaved_ = std::move(lost);
    result = {.report = report_, .lines = lines_, .folder = corpus_.folder()};
  }
  result.figures = figures();
  result.report.findings = std::move(findings);
  // As for one saved case, the question is whether any of them faults.
  if (options_.search == Search::none) result.report.compared_elsewhere = result.figures.cases > 0;
  result.report.conclude();
  return result;
}

}  // namespace warpcheck::fuzz

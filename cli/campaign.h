// What `fuzz` and `corpus replay` share: a campaign on each operator of a file, and its report.
#pragma once

#include <string>

#include "cli/selection.h"
#include "cli/settings.h"
#include "fuzz/campaign.h"

namespace warpcheck::cli {

inline constexpr const char* default_corpus = "warpcheck-corpus";

struct CampaignRequest {
  std::string file;
  Selection selection;
  Settings settings;
  fuzz::CampaignOptions options{.corpus = default_corpus};  // Its callbacks are not yet set.
  std::string lcov;
};

// Those of the selection and the reports, -j, --domains and --lcov. `request` must outlive the command.
void add_campaign_options(Command& command, CampaignRequest& request);

// Throws UsageError if `text` is empty or names something else than a folder.
std::filesystem::path parse_folder(const std::string& option, const std::string& text);

// Throws UsageError if the selection is of a back end that reports no coverage.
double parse_seconds(const std::string& text);  // Of --time.
void require_coverage(const Selection& selection);

properties::Verdict run_campaigns(const CampaignRequest& request);

}  // namespace warpcheck::cli

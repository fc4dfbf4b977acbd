// Tells the findings that the user knows of from new ones, by a baseline and by comments in the source.
#pragma once

#include <functional>
#include <string>

#include "engine/known/baseline.h"
#include "properties/judge/report.h"

namespace warpcheck::engine {

// Those of one file and operator. A finding's paths must be ones at which its sources can be read.
class KnownFindings {
 public:
  enum class Comments : bool { disregarded, honoured };

  KnownFindings(const Baseline& baseline, const std::string& file, const std::string& op, bool strict,
                Comments comments = Comments::honoured);

  // For a check that is under way. Whether it is known also depends on the other findings.
  [[nodiscard]] bool may_be_known(const executor::Finding& finding) const;

  // Sets Counterexample::known and DomainReport::known, and adds notes. It leaves the verdict alone, and
  // gives whether any finding is known.
  bool mark(properties::Report& report) const;

  // Runs `check`, marks its report and concludes it. A fault usually keeps the values of its case from being
  // judged. A known one does so only if it may be what makes them wrong.
  properties::Report run(runner::Subject& subject,
                         const std::function<properties::Report(runner::Subject&)>& check) const;

 private:
  [[nodiscard]] bool matches(const Diagnostic& earlier, const executor::Finding& finding) const;
  [[nodiscard]] bool is_harmless(const executor::Finding& finding) const;
  void match_baseline(properties::Report& report) const;
  void find_spread(properties::Report& report) const;

  const Result& earlier_;
  bool strict_;
  Comments comments_;
};

}  // namespace warpcheck::engine

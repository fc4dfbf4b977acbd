// Judges a solution on its problem as posed: the nominal call, and the further calls that a benchmark makes.
// Smaller cases only stand in for that call, so a fault that they do not share with it is left out.
#pragma once

#include "engine/session.h"
#include "properties/check.h"

namespace warpcheck::engine {

// A report with `nominal` as its one domain, and one finding at most. Throws what Subject::run throws.
properties::Report check_as_posed(runner::Subject& subject, const properties::Target& target,
                                  const properties::CheckOptions& options, const Session& session);

}  // namespace warpcheck::engine

// Checks a solution to a problem, as far as the grade that is asked for needs, and grades it.
#pragma once

#include "engine/session.h"
#include "properties/check.h"

namespace warpcheck::engine {

// Puts the report into Session::result, and the grade unless the solution cannot be run as posed.
void check_and_grade(const Check& task, Session& session, const properties::Target& target,
                     const std::function<properties::CheckOptions()>& options);

// Of a result that has only its message, since the solution or its problem could not be run.
Grading grade_unchecked(const Result& result, const std::string& problem);

}  // namespace warpcheck::engine

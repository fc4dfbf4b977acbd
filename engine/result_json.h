// A result's one serialisation: an entry of the JSON report, which docs/formats.md defines.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/result.h"

namespace warpcheck::engine {

using Json = nlohmann::ordered_json;

Json result_to_json(const Result& result);
// Reads back the result of a check, without its figures and Example::values. Throws std::exception.
Result result_from_json(const Json& json);

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace warpcheck::engine

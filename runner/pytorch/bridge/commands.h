// What Python can ask of the bridge. A command reads its arguments and writes at most one value.
#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "executor/call.h"
#include "runner/call.h"
#include "runner/pytorch/include/warpcheck/wire.h"

namespace warpcheck::runner::pytorch {

using wire::Reader;
using wire::Writer;

using Command = void (*)(Reader& in, Writer& out);

// A namespace-scope object of this type adds commands.
struct Commands {
  Commands(std::initializer_list<std::pair<std::string_view, Command>> commands);
};

// The call that is running.
const Call& current_call();

}  // namespace warpcheck::runner::pytorch

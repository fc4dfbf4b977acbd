#include "engine/confinement.h"

#include "engine/support/text.h"
#include "runner/harness/confinement.h"
#include "runner/system/sandbox.h"

namespace warpcheck::engine {

void confine_if_asked(const Selection& selection) try {
  if (!selection.sandbox || runner::is_confining()) return;
  for (const std::string& path : selection.readable) {
    if (std::error_code ignored; !std::filesystem::exists(path, ignored))
      throw UsageError("--sandbox-read names " + path + ", which does not exist");
  }
  runner::confine_users_code({selection.readable.begin(), selection.readable.end()},
                             selection.build.nvcc_flags);
} catch (const runner::LoadError& error) {
  throw UsageError(error.what());
}

}  // namespace warpcheck::engine

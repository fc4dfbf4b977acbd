#include "properties/definitions.h"

#include <dlfcn.h>
#include <unistd.h>

#include "reference/operator.h"
#include "runner/build/toolchain.h"
#include "runner/subject.h"
#include "runner/system/files.h"
#include "runner/system/process.h"

namespace warpcheck::properties {
namespace {

namespace fs = std::filesystem;

fs::path compile(const fs::path& source, const fs::path& folder) {
  fs::path library = folder / "definitions.so";
  // A reference depends on every rounding being the one that is written.
  const runner::ProgramResult result =
      runner::run_program({{runner::find_host_compiler(), "-std=c++20", "-O2", "-ffp-contract=off", "-fPIC",
                            "-shared", "-fmax-errors=3", "-I" + (runner::find_lib_dir() / "sdk").string(),
                            "-x", "c++", source, "-o", library}});
  if (!result.succeeded) runner::throw_unusable("it does not compile:\n" + result.output);
  return library;
}

}  // namespace

void load_definitions(const fs::path& file) {
  if (access(file.c_str(), R_OK) != 0) runner::throw_system_error("read the file");
  const std::size_t before = reference::operators().size();
  const runner::TemporaryFolder scratch;
  const fs::path library =
      file.extension() == ".so" ? fs::absolute(file) : compile(fs::absolute(file), scratch.path());
  if (dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr)
    runner::throw_unusable(std::string("it does not load: ") + dlerror());
  if (reference::operators().size() == before) {
    runner::throw_unusable(
        "it adds no operator; it needs a `const warpcheck::reference::Registration` at namespace scope");
  }
  for (const reference::Operator& op : reference::operators()) {
    if (const std::optional<std::string> flaw = reference::find_flaw(op))
      runner::throw_unusable("operator '" + op.name + "': " + *flaw);
  }
}

}  // namespace warpcheck::properties

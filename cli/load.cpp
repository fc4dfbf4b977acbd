#include "cli/load.h"

namespace warpcheck::cli {

LoadedFile load(FileResult& result, const Selection& selection, const Settings& /*settings*/) {
  result.report.op = reference::find_operator(selection.op);
  result.selection_words = selection_words(selection);
  LoadedFile loaded = load_file(result.file, selection);
  result.operators = loaded.operators;
  result.interface = loaded.subject->interface();
  result.arch = loaded.subject->arch();
  return loaded;
}

void complete(FileResult& result, const LoadedFile& loaded, const Settings& /*settings*/) {
  // A PyTorch file may build only once it is called.
  result.arch = loaded.subject->arch();
}

}  // namespace warpcheck::cli

// The task Replay: judges a file on one saved case.
#include "engine/check/backends.h"
#include "properties/check.h"

namespace warpcheck::engine {
namespace {

// Tells what is wrong with a case of a known operator before the seconds that loading takes. A problem's case
// has to wait for the problem.
void select_by_case(const std::string& case_file, const std::string& file, Selection& selection) {
  if (case_file.ends_with(".cu") || case_file.ends_with(".py"))
    throw unusable("the case comes first: warpcheck replay CASE FILE");
  const std::string name = operator_of_case(case_file);
  if (!selection.problem.empty()) return;
  selection.op = has_specs(file, selection) ? name : "";
  if (!selection.op.empty()) return;
  if (reference::find_contract(name) != nullptr) {
    selection.op = LoadedFile().read_case(case_file).op->name;
  } else if (!is_answer(file) && problem_of(file, selection).empty()) {
    throw unusable("its operator, " + name +
                       ", is not built in; give the file of its spec, the problem with --ref, or the "
                       "definition with --define",
                   executor::SourceLine{case_file, 0});
  }
}

}  // namespace

void perform(const Replay& task, Session& session) {
  Result& result = session.result;
  session.attempt([&] {
    select_by_case(task.case_file, session.request.file, session.selection);
    if (has_specs(session.request.file, session.selection))
      session.selection.build.callee = runner::Callee::specs;
    session.load();
    const properties::Case c = session.loaded.read_case(task.case_file);
    session.name_operator(c.op);
    run_on_backends(session, [&](runner::Subject& subject) {
      return properties::replay(subject, c, session.request.strict);
    });
    try {
      if (task.reproducer)
        result.reproducer = make_script(c, result, session.loaded.interface, session.selection.build);
    } catch (const std::runtime_error& error) {
      result.why_no_reproducer = error.what();
    }
  });
  for (Diagnostic& diagnostic : result.findings) {
    diagnostic.example.value().unsaved.clear();
    diagnostic.example->path = task.case_file;
  }
  session.finish_result();
}

}  // namespace warpcheck::engine

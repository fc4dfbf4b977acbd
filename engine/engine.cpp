#include "engine/engine.h"

#include "engine/confinement.h"
#include "engine/session.h"

namespace warpcheck::engine {

std::vector<Result> run(const Request& request, Listener& listener) {
  register_operators(request.selection, {request.file});
  confine_if_asked(request.selection);
  Session session(request, listener);
  std::visit([&](const auto& task) { perform(task, session); }, request.task);
  session.show_results();
  return session.take_results();
}

}  // namespace warpcheck::engine

#include "report/json_lines.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "engine/result_json.h"
#include "engine/support/text.h"
#include "report/text/grades.h"

namespace warpcheck::report {

using engine::Json;

JsonLines::JsonLines(std::string path) : path_(std::move(path)) {
  if (path_.empty()) return;
  if (path_ == "-" || path_ == "/dev/stdout") {
    file_ = runner::Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    return;
  }
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
  file_ = runner::Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (file_.number() < 0) fail();
  is_stale_ = std::filesystem::is_regular_file(path_, ignored);
}

void JsonLines::add(const engine::Job& job, const engine::Result& result) {
  if (path_.empty()) return;
  Json json{{"id", job.id.empty() ? Json(job.file) : Json::parse(job.id)},
            {"problem", engine::or_null(job.problem)},
            {"level", job.level ? Json(*job.level) : Json()}};
  json.update(engine::result_to_json(result));
  if (job.recorded) json["kernelbench"] = name(*job.recorded);
  json.update({{"cpu_seconds", std::round(100 * result.cpu_seconds) / 100}, {"recalled", result.recalled}});
  const std::string line = json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";

  if (std::exchange(is_stale_, false) && ftruncate(file_.number(), 0) != 0) fail();
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t count = write(file_.number(), rest.data(), rest.size());
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) rest.remove_prefix(count);
  }
}

void JsonLines::fail() const {
  throw engine::UsageError(fmt::format("cannot write {}: {}", path_, std::generic_category().message(errno)));
}

}  // namespace warpcheck::report

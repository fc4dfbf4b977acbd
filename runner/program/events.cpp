#include "runner/program/events.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <limits>
#include <set>

namespace warpcheck::runner {
namespace fs = std::filesystem;

executor::CallOptions whole_program_options(std::uint64_t schedule) {
  return {.extent = executor::Extent::full,
          .work = std::numeric_limits<double>::infinity(),
          .schedule = schedule,
          .whole_program = true};
}

void write_orders(const fs::path& folder, const RunOrders& orders) {
  std::string bytes;
  serialise(orders, bytes);
  write_file(folder / "orders", bytes);
}

RunOrders read_orders(const fs::path& folder) {
  return deserialise<RunOrders>(read_file(folder / "orders").value_or(""));
}

// The file is opened each time: a program may close descriptors that it does not know.
bool append_event(const fs::path& folder, const Event& event) {
  std::string record;
  serialise(event, record);
  const fs::path path = folder / fmt::format("{:010}.events", getpid());
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  return write(file.number(), record.data(), record.size()) == static_cast<ssize_t>(record.size());
}

std::vector<std::vector<Event>> read_events(const fs::path& folder) {
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".events") files.insert(entry.path());
  }
  std::vector<std::vector<Event>> all;
  for (const fs::path& file : files) {
    std::stringbuf records(read_file(file).value_or(""));
    std::vector<Event>& events = all.emplace_back();
    try {
      while (records.in_avail() > 0) events.push_back(decode<Event>(records));
    } catch (const DamagedData&) {
      events.emplace_back(executor::Limitation{"the end of the program's findings, which was not written"});
    }
  }
  return all;
}

}  // namespace warpcheck::runner

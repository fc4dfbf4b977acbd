#include "runner/system/files.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "runner/subject.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

// nvcc hands the names of its intermediate files to a shell, and splits some of them at commas.
fs::path plain_temporary_root() {
  std::error_code error;
  const fs::path chosen = fs::canonical(environment_value("TMPDIR"), error);
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("/._-+", c) != nullptr;
  };
  return !error && std::all_of(chosen.native().begin(), chosen.native().end(), plain) ? chosen
                                                                                      : fs::canonical("/tmp");
}

// A user's code may have taken the permissions from its folders.
void open_up(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(folder, error))) return;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, error);
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator();
       at.increment(error))
    open_up(at->path());
}

}  // namespace

void Descriptor::close() {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_system_error("make a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void throw_system_error(const std::string& action) {
  const char* reason = std::strerror(errno);
  throw_unusable("cannot " + action + ": " + reason);
}

std::optional<std::string> read_file(const fs::path& path) {
  // A pipe would wait for ever to be opened, and a device may have no end.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode)) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : ENOTSUP;
    return std::nullopt;
  }
  std::string contents;
  std::array<char, 1 << 16> block;
  while (true) {
    const ssize_t count = read(file.number(), block.data(), block.size());
    if (count == 0) return contents;
    if (count > 0) contents.append(block.data(), count);
    if (count < 0 && errno != EINTR) return std::nullopt;
  }
}

void write_file(const fs::path& path, std::string_view contents) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.number() < 0) throw_system_error("write " + path.string());
  while (!contents.empty()) {
    const ssize_t count = write(file.number(), contents.data(), contents.size());
    if (count < 0 && errno != EINTR) throw_system_error("write " + path.string());
    if (count > 0) contents.remove_prefix(count);
  }
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  return path.native().starts_with((folder / "").native());
}

fs::path make_unique_folder(const fs::path& prefix) {
  std::string name = prefix.string() + "XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw_system_error("make a folder in " + prefix.parent_path().string());
  return name;
}

TemporaryFolder::TemporaryFolder() : path_(make_unique_folder(plain_temporary_root() / "warpcheck-")) {}

TemporaryFolder::~TemporaryFolder() {
  // A compiler that has just been killed may still add a file.
  for (int attempt = 0; attempt < 50; ++attempt) {
    std::error_code error;
    fs::remove_all(path_, error);
    if (!error) return;
    if (error == std::errc::permission_denied) open_up(path_);
    usleep(10'000);
  }
}

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace warpcheck::runner

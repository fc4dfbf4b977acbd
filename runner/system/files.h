// Descriptors, whole files and temporary folders.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace warpcheck::runner {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  [[nodiscard]] int number() const { return number_; }
  void close();

 private:
  int number_ = -1;
};

// Both are closed on exec. A pipe's first end reads.
std::pair<Descriptor, Descriptor> make_pipe();
std::pair<Descriptor, Descriptor> make_socket_pair();

// Throws LoadError: "cannot <action>: <errno's text>".
[[noreturn]] void throw_system_error(const std::string& action);

// On failure errno says why.
std::optional<std::string> read_file(const std::filesystem::path& path);
// Throws LoadError.
void write_file(const std::filesystem::path& path, std::string_view contents);

// Compares the names alone, without following links.
bool is_inside(const std::filesystem::path& path, const std::filesystem::path& folder);

// Makes a new folder whose name starts with `prefix`.
std::filesystem::path make_unique_folder(const std::filesystem::path& prefix);

// Its path holds nothing that a shell or nvcc would interpret.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Empty if unset.
std::string environment_value(const char* name);

}  // namespace warpcheck::runner

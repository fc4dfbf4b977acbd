#include "runner/harness/locator.h"

#include <fmt/core.h>

#include "runner/build/toolchain.h"
#include "runner/system/sandbox.h"
#include "runner/system/text.h"

namespace warpcheck::runner {
namespace {

using executor::HostFrame;
using executor::SourceLine;

// "file:12", "file:12 (discriminator 3)" or "??:?".
SourceLine parse_line(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  return {std::string(text.substr(0, colon)), leading_number(text.substr(colon + 1)).value_or(0)};
}

}  // namespace

const std::optional<std::string>& Locator::own_path(const std::string& named) {
  const auto [entry, is_new] = own_paths_.try_emplace(named);
  if (!is_new) return entry->second;
  const std::optional<std::string>& path = files_.own_path(named);
  if (path && (!access_ || can_read(*access_, *path))) entry->second = path;
  return entry->second;
}

void Locator::locate(Outcome& outcome) {
  for (executor::Finding& finding : outcome.findings) {
    locate(finding.site);
    if (finding.related) locate(*finding.related);
  }
  if (outcome.limitation) locate(outcome.limitation->site);
  if (outcome.writer) locate(*outcome.writer);
  for (executor::Mutant& mutant : outcome.statistics.mutants) locate(mutant.site);
  locate(outcome.statistics.coverage.described);
  std::vector<executor::Coverage::Line> own;
  for (const auto& [source, count] : outcome.statistics.coverage.lines) {
    const std::optional<std::string>& path = own_path(source.file);
    if (path && source.line > 0) own.push_back({{*path, source.line}, count});
  }
  outcome.statistics.coverage.lines = std::move(own);
}

void Locator::locate(std::vector<executor::Coverage::Branch>& branches) {
  // All at once, since each look-up reads the module's debug information anew.
  std::vector<HostFrame> frames;
  for (const executor::Coverage::Branch& branch : branches)
    frames.insert(frames.end(), branch.site.host.begin(), branch.site.host.end());
  host_lines(frames);
  for (executor::Coverage::Branch& branch : branches) locate(branch.site);
}

void Locator::locate(executor::Site& site) {
  // Native frames lie outside a device thread's lines, and inside those of a script.
  std::vector<SourceLine> lines = host_lines(site.host);
  lines.insert(site.thread ? lines.begin() : lines.end(), site.lines.begin(), site.lines.end());
  site.lines.clear();
  for (const SourceLine& line : lines) {
    const std::optional<std::string>& path = own_path(line.file);
    if (path && line.line > 0) site.lines.push_back({*path, line.line});
  }
}

std::vector<SourceLine> Locator::host_lines(const std::vector<HostFrame>& stack) {
  std::vector<SourceLine> lines;
  bool called_stub = false;
  for (const HostFrame& address : stack) {
    if (!is_users_(address.module)) continue;
    if (!frames_.contains({address.module, address.offset})) look_up(address.module, stack);
    for (const SourceLine& frame : frames_[{address.module, address.offset}]) {
      // A launch goes through a host function of the kernel's name and then nvcc's stubs. That function has
      // the lines of the kernel's definition, where the user wants those of the launch.
      const bool stub = frame.file.ends_with(".stub.c");
      if (stub) lines.clear();
      if (!stub && !called_stub) lines.push_back(frame);
      called_stub = stub;
    }
  }
  return lines;
}

void Locator::look_up(const std::string& module, const std::vector<HostFrame>& stack) {
  Command command{.arguments = {find_binutil("addr2line"), "--addresses", "--inlines", "-e", module},
                  .untrusted = access_};
  for (const HostFrame& address : stack) {
    if (address.module == module && frames_.try_emplace({module, address.offset}).second) {
      command.arguments.push_back(fmt::format("{:#x}", address.offset));
    }
  }
  // Each address is echoed, and followed by a place for each level of inlining.
  const std::string output = run_program(command).output;
  std::vector<SourceLine>* frames = nullptr;
  for (const std::string_view line : split(output, '\n')) {
    if (line.starts_with("0x")) {
      frames = &frames_[{module, std::stoull(std::string(line), nullptr, 16)}];
    } else if (frames != nullptr && !contains(line, "addr2line: ")) {
      frames->push_back(parse_line(line));
    }
  }
}

}  // namespace warpcheck::runner

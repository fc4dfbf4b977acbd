#include "executor/memory/host_frame.h"

#include <link.h>

#include <filesystem>
#include <span>

namespace warpcheck::executor {

std::optional<HostFrame> frame_returned_to(const void* address) {
  struct Search {
    std::uintptr_t inside_call;
    std::optional<HostFrame> found;
  } search{reinterpret_cast<std::uintptr_t>(address) - 1, std::nullopt};
  const auto look_in = [](dl_phdr_info* module, std::size_t /*size*/, void* untyped) {
    auto& [inside_call, found] = *static_cast<Search*>(untyped);
    const std::uintptr_t offset = inside_call - module->dlpi_addr;
    for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz)
        found = HostFrame{module->dlpi_name, offset};
    }
    return static_cast<int>(found.has_value());
  };
  dl_iterate_phdr(look_in, &search);
  if (std::error_code ignored; search.found && search.found->module.empty())
    search.found->module = std::filesystem::read_symlink("/proc/self/exe", ignored);
  return search.found;
}

}  // namespace warpcheck::executor

#include "executor/ptx/cubin.h"

#include <elf.h>

#include <algorithm>

#include "executor/ptx/bytes.h"

namespace warpcheck::executor::ptx {
namespace {

// A section of NVIDIA's attributes holds records: a form, a kind, and either a value or the size of one.
constexpr std::uint32_t attributes_section = SHT_LOPROC;
constexpr std::uint8_t sized_form = 4;
constexpr std::uint8_t register_count_kind = 0x2F;  // Its value is a symbol's index and the count.

struct Elf {
  Bytes bytes;
  Elf64_Ehdr header = field<Elf64_Ehdr>(bytes, 0);

  [[nodiscard]] Elf64_Shdr section(std::uint64_t index) const {
    return field<Elf64_Shdr>(bytes, header.e_shoff + index * sizeof(Elf64_Shdr));
  }
  [[nodiscard]] Bytes contents(const Elf64_Shdr& section) const {
    return slice(bytes, section.sh_offset, section.sh_size);
  }

  // By its type: with -lineinfo, the links of CUDA 12.0's sections point past it.
  [[nodiscard]] Elf64_Shdr symbol_table() const {
    for (std::uint32_t n = 0; n < header.e_shnum; ++n) {
      if (section(n).sh_type == SHT_SYMTAB) return section(n);
    }
    throw FormatError("the machine code has no symbols");
  }

  [[nodiscard]] std::string symbol_name(std::uint64_t index) const {
    const Elf64_Shdr table = symbol_table();
    const Bytes names = contents(section(table.sh_link));
    const std::uint32_t start = field<Elf64_Sym>(contents(table), index * sizeof(Elf64_Sym)).st_name;
    const Bytes rest = slice(names, start, names.size() - start);
    return {reinterpret_cast<const char*>(rest.data()),
            static_cast<std::size_t>(std::ranges::find(rest, std::byte{0}) - rest.begin())};
  }
};

}  // namespace

std::map<std::string, std::uint32_t> register_counts(Bytes cubin) {
  const Elf elf{cubin};
  std::map<std::string, std::uint32_t> counts;
  for (std::uint32_t n = 0; n < elf.header.e_shnum; ++n) {
    const Elf64_Shdr section = elf.section(n);
    // One that names another section is about that function alone, and has no count.
    if (section.sh_type != attributes_section || section.sh_info != 0) continue;
    for (Bytes rest = elf.contents(section); !rest.empty();) {
      const bool sized = field<std::uint8_t>(rest, 0) == sized_form;
      const Bytes value = slice(rest, 4, sized ? field<std::uint16_t>(rest, 2) : 0);
      if (field<std::uint8_t>(rest, 1) == register_count_kind) {
        counts[elf.symbol_name(field<std::uint32_t>(value, 0))] = field<std::uint32_t>(value, 4);
      }
      rest = rest.subspan(4 + value.size());
    }
  }
  return counts;
}

}  // namespace warpcheck::executor::ptx

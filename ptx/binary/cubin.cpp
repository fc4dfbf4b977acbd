#include "ptx/binary/cubin.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "ptx/binary/bytes.h"

namespace warpcheck::ptx {
namespace {

// A section of NVIDIA's attributes holds records: a form, a kind, and either a value or the size of one.
constexpr std::uint32_t attributes_section = SHT_LOPROC;
constexpr std::uint8_t sized_form = 4;
// The value of each of these is a symbol's index and a number.
constexpr std::uint8_t register_count_kind = 0x2F;
constexpr std::uint8_t stack_size_kind = 0x12;
constexpr std::uint8_t register_pool_kind = 0x54;  // It has no value.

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

  [[nodiscard]] std::string text(std::uint32_t table, std::uint32_t start) const {
    const Bytes names = contents(section(table));
    const Bytes rest = slice(names, start, names.size() - start);
    return {reinterpret_cast<const char*>(rest.data()),
            static_cast<std::size_t>(std::ranges::find(rest, std::byte{0}) - rest.begin())};
  }

  Elf64_Shdr symbols = symbol_table();

  [[nodiscard]] Elf64_Sym symbol(std::uint64_t index) const {
    return field<Elf64_Sym>(contents(symbols), index * sizeof(Elf64_Sym));
  }
  [[nodiscard]] std::string name(const Elf64_Sym& symbol) const {
    return text(symbols.sh_link, symbol.st_name);
  }
};

// By their section and their offset in it.
using FunctionNames = std::map<std::pair<std::uint32_t, std::uint64_t>, std::string>;

// Attributes that name another section are about that function alone, and have none of our numbers.
void read_attributes(const Elf& elf, const Elf64_Shdr& section, const FunctionNames& functions,
                     MachineCode& code) {
  const auto function = functions.find({section.sh_info, 0});
  for (Bytes rest = elf.contents(section); !rest.empty();) {
    const bool sized = field<std::uint8_t>(rest, 0) == sized_form;
    const auto kind = field<std::uint8_t>(rest, 1);
    const Bytes value = slice(rest, 4, sized ? field<std::uint16_t>(rest, 2) : 0);
    if (kind == register_pool_kind && function != functions.end())
      code.with_register_pool.insert(function->second);
    if (section.sh_info == 0 && (kind == register_count_kind || kind == stack_size_kind) &&
        field<std::uint32_t>(value, 4) != UINT32_MAX) {
      auto& numbers = kind == register_count_kind ? code.registers : code.stacks;
      numbers[elf.name(elf.symbol(field<std::uint32_t>(value, 0)))] = field<std::uint32_t>(value, 4);
    }
    rest = rest.subspan(4 + value.size());
  }
}

// The offset in the first DW_CFA_def_cfa of the stack pointer, R1, which ends a function's prologue.
std::uint32_t frame_size(Bytes instructions) {
  constexpr std::array<std::uint8_t, 5> definition{0x0C, 0x81, 0x80, 0x80, 0x28};
  const auto wanted = std::as_bytes(std::span(definition));
  auto first = std::search(instructions.begin(), instructions.end(), wanted.begin(), wanted.end());
  if (first != instructions.end()) first += std::ssize(wanted);
  std::uint32_t size = 0;
  for (auto digit = first; digit != instructions.end() && digit - first < 4; ++digit) {
    size |= (std::to_integer<std::uint32_t>(*digit) & 0x7F) << 7 * (digit - first);
    if (*digit < std::byte{0x80}) break;
  }
  return size;
}

// The attributes give a kernel's copy of a function the kernel's frame. Only DWARF's tables tell its own. In
// their 64-bit form, a function's entry has a mark, a length, a link, its address, its size and instructions.
void read_frames(const Elf& elf, const Elf64_Shdr& relocations, const FunctionNames& functions,
                 MachineCode& code) {
  const Bytes entries = elf.contents(elf.section(relocations.sh_info));
  const std::size_t step = relocations.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
  std::map<std::uint64_t, std::uint32_t> symbol_at;
  for (std::uint64_t at = 0; at < relocations.sh_size; at += step) {
    const auto relocation = field<Elf64_Rel>(elf.contents(relocations), at);
    symbol_at[relocation.r_offset] = ELF64_R_SYM(relocation.r_info);
  }
  for (std::uint64_t at = 0; at < entries.size() && field<std::uint32_t>(entries, at) == UINT32_MAX;) {
    const Bytes entry = slice(entries, at + 12, field<std::uint64_t>(entries, at + 4));
    if (const auto base = symbol_at.find(at + 20); base != symbol_at.end()) {
      const Elf64_Sym symbol = elf.symbol(base->second);
      const auto function =
          functions.find({symbol.st_shndx, symbol.st_value + field<std::uint64_t>(entry, 8)});
      if (function != functions.end())
        code.frames[function->second] = frame_size(slice(entry, 24, entry.size() - 24));
    }
    at += 12 + entry.size();
  }
}

}  // namespace

MachineCode read_cubin(Bytes cubin) {
  const Elf elf{cubin};
  MachineCode code;
  FunctionNames functions;
  for (std::uint64_t n = 0; n < elf.symbols.sh_size / sizeof(Elf64_Sym); ++n) {
    const Elf64_Sym symbol = elf.symbol(n);
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC) functions[{symbol.st_shndx, symbol.st_value}] = elf.name(symbol);
    if (type == STT_OBJECT) code.offsets[elf.name(symbol)] = symbol.st_value;
  }
  for (std::uint32_t n = 0; n < elf.header.e_shnum; ++n) {
    const Elf64_Shdr section = elf.section(n);
    if (section.sh_type == attributes_section) read_attributes(elf, section, functions, code);
    if ((section.sh_type == SHT_RELA || section.sh_type == SHT_REL) &&
        elf.text(elf.header.e_shstrndx, section.sh_name).ends_with(".debug_frame")) {
      read_frames(elf, section, functions, code);
    }
  }
  return code;
}

}  // namespace warpcheck::ptx

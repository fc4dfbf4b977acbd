#include "ptx/binary/fatbin.h"

#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <fstream>
#include <random>
#include <sstream>

#include "ptx/binary/cubin.h"
#include "ptx/ir/module.h"

namespace warpcheck::ptx {
namespace {

using ::testing::HasSubstr;

// The build makes these from benchmark_kernels.cu, with PTX for 80, 90 and 90a and machine code for 90a.
std::string fatbin(const std::string& compression) {
  std::ostringstream bytes;
  bytes << std::ifstream(WARPCHECK_BINARY_DIR "/executor/" + compression + ".fatbin").rdbuf();
  return bytes.str();
}

std::span<const std::byte> bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

TEST(Fatbin, GivesTheNewestPtxThatFitsCompressedOrNot) {
  for (const char* compression : {"plain", "compressed"}) {
    const std::string bytes = fatbin(compression);
    EXPECT_THAT(extract_ptx(bytes_of(bytes), 90).value(), HasSubstr(".target sm_90a"));
    EXPECT_THAT(extract_ptx(bytes_of(bytes), 89).value(), HasSubstr(".target sm_80"));
    EXPECT_THAT(extract_ptx(bytes_of(bytes), 75).value(), HasSubstr(".target sm_80"));
  }
  EXPECT_LT(fatbin("compressed").size(), fatbin("plain").size());
}

TEST(Fatbin, TellsTheRegistersOfEachKernelWithMachineCode) {
  const std::string bytes = fatbin("compressed");
  EXPECT_FALSE(extract_cubin(bytes_of(bytes), 80));
  const auto counts = read_cubin(bytes_of(extract_cubin(bytes_of(bytes), 90).value())).registers;
  EXPECT_EQ(counts.size(), 3U);
  EXPECT_THAT(counts,
              ::testing::Each(::testing::Pair(::testing::StartsWith("_Z"),
                                              ::testing::AllOf(::testing::Ge(8), ::testing::Le(64)))));
}

// As nvcc 12.0 writes them with -lineinfo.
TEST(Fatbin, TellsTheRegistersThoughSectionsLinkToTheWrongTable) {
  const std::string bytes = fatbin("compressed");
  std::string cubin = extract_cubin(bytes_of(bytes), 90).value();
  const MachineCode code = read_cubin(bytes_of(cubin));
  Elf64_Ehdr file;
  std::memcpy(&file, cubin.data(), sizeof file);
  for (std::size_t n = 0; n < file.e_shnum; ++n) {
    Elf64_Shdr section;
    char* at = &cubin.at(file.e_shoff + n * sizeof section);
    std::memcpy(&section, at, sizeof section);
    if (section.sh_type != SHT_SYMTAB) section.sh_link += 2;
    std::memcpy(at, &section, sizeof section);
  }
  EXPECT_EQ(read_cubin(bytes_of(cubin)), code);
}

TEST(Fatbin, DamageIsReadPastOrRefusedAndNothingElse) {
  std::mt19937 random(1);
  int refused = 0;
  for (const char* compression : {"plain", "compressed"}) {
    const std::string whole = fatbin(compression);
    for (int trial = 0; trial < 1000; ++trial) {
      std::string bytes = whole;
      if (trial % 10 == 0) bytes.resize(1 + random() % bytes.size());
      for (int n = 0; n < 20; ++n) bytes[random() % bytes.size()] = static_cast<char>(random());
      try {
        extract_ptx(bytes_of(bytes), 90);
        if (const auto cubin = extract_cubin(bytes_of(bytes), 90)) read_cubin(bytes_of(*cubin));
      } catch (const FormatError&) {
        ++refused;
      }
    }
  }
  EXPECT_GE(refused, 200);
}

}  // namespace
}  // namespace warpcheck::ptx

// PyTorch defines the operators, so its results lie inside every bound.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "reference/testing/samples.h"

namespace warpcheck::reference::testing {
namespace {

void write(std::ostream& out, const Inputs& in) {
  out << (in.precision == Precision::float32 ? "float32\n" : "float64\n");
  for (const Index size : in.sizes) out << size << ' ';
  out << '\n';
  for (const double scalar : in.scalars) out << show(scalar, Precision::float64) << ' ';
  out << '\n';
  for (const Array& array : in.arrays) {
    for (Index k = 0; k < array.size(); ++k) out << show(array[k], Precision::float64) << ' ';
    out << '\n';
  }
  out << "end\n";
}

Outputs read(std::istream& in, std::size_t count) {
  Outputs outputs(count);
  for (std::vector<double>& output : outputs) {
    std::string line;
    std::getline(in, line);
    std::istringstream words(line);
    for (std::string word; words >> word;) output.push_back(std::strtod(word.c_str(), nullptr));
  }
  return outputs;
}

void expect_pytorch_inside(const std::string& name, const std::vector<Sizes>& large) {
  if (std::string_view(WARPCHECK_PYTHON).empty())
    GTEST_SKIP() << "configure with -DWARPCHECK_PYTHON=<python>";
  const Operator& op = *find_operator(name);
  std::vector<Inputs> calls = samples(op, 1120);
  // PyTorch makes the whole triangle of indices.
  std::erase_if(calls, [](const Inputs& in) { return in.sizes[0] > 500; });
  for (const Sizes& sizes : large) calls.push_back(uniform_call(op, sizes));

  const std::string stem = std::string(WARPCHECK_BINARY_DIR) + "/tests/pytorch_" + name;
  std::ofstream file(stem + ".calls");
  for (const Inputs& in : calls) write(file, in);
  file.close();
  const std::string command = "'" WARPCHECK_PYTHON "' -W ignore '" WARPCHECK_SOURCE_DIR
                              "/reference/testing/run_pytorch.py' " +
                              name + " '" + stem + ".calls' '" + stem + ".results'";
  ASSERT_EQ(std::system(command.c_str()), 0) << command;

  std::ifstream results(stem + ".results");
  for (std::size_t i = 0; i < calls.size(); ++i) {
    ASSERT_EQ(first_rejected(op, calls[i], read(results, op.outputs.size())), "") << "call " << i;
  }
  std::filesystem::remove(stem + ".calls");
  std::filesystem::remove(stem + ".results");
}

TEST(PyTorch, IsInsideTheBoundOfTriuMatmul) { expect_pytorch_inside("triu_matmul", {{300}}); }

TEST(PyTorch, EqualsScalarMul) { expect_pytorch_inside("scalar_mul", {{100, 1000}}); }

TEST(PyTorch, IsInsideTheBoundOfTripletLoss) {
  expect_pytorch_inside("triplet_loss", {{8, 8192}, {32768, 2}});
}

TEST(PyTorch, EqualsTriuIndices) {
  expect_pytorch_inside("triu_indices", {{0, 0, 0}, {300, 0, 45150}, {4096, 8390000, 656}});
}

}  // namespace
}  // namespace warpcheck::reference::testing

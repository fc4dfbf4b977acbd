// Cases, numbers and shapes in the words of a diagnostic.
#pragma once

#include <span>
#include <string>

#include "properties/cases/case.h"
#include "runner/subject.h"

namespace warpcheck::properties {

// "8,388,609".
std::string grouped(std::uint64_t number);
// "1 case", "2 cases".
std::string counted(std::uint64_t number, std::string_view noun);
// "a, b, c, d and 3 more"
std::string some_of(std::span<const std::string> names);
// The shortest text that reads back as the same value of the type.
std::string describe(double value, runner::ElementType type);
// As Python writes it: "()", "(1,)", "(2, 3)".
std::string describe_shape(std::span<const Index> shape);
// "c[2, 3]" for a row-major index, "loss" where the shape is (), and "y[7]" where the code sees no shape.
std::string describe_element(const Case& c, runner::Interface interface, runner::ElementRef element);

// By the names that the user's code has for them: "batch=3, dim=7".
std::string describe_sizes(const Contract& op, const Sizes& sizes, runner::Interface interface);
// "dtype=torch.float16, causal=True"
std::string describe_choices(const Contract& op);
// The sizes, and whatever else is unusual: "count=3, float64, x offset by 1 element".
std::string describe(const Case& c, runner::Interface interface);
// "x=[1, nan], s=3.14". Arrays too long for a line are left to the case file.
std::string describe_values(const Case& c);

}  // namespace warpcheck::properties

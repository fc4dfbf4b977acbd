"""Calls each function of signatures.cu. `warpcheck run` must find no fault."""

import torch

import warpcheck

library = warpcheck.load("signatures.cu")


def gpu(*values, dtype=torch.float32):
    return torch.tensor(values).to(dtype).cuda()


def refusal(function, *arguments):
    try:
        function(*arguments)
    except RuntimeError as error:
        return str(error)
    raise AssertionError("the call was taken")


single, double = gpu(0, 0), gpu(0, dtype=torch.float64)
library.fill[1, 2](single, 1.5)
library.fill[(1, 1), (1, 1, 1)](double, 0.1)
library.fill[0, 2](single, 9)
assert (single.tolist(), double.tolist()) == ([1.5, 1.5], [-0.1])

four = gpu(0, 0, 0, 0)
library.copy4[1, 1](gpu(1, 2, 3, 4), four)
assert four.tolist() == [1, 2, 3, 4]
assert "multiple of 16" in refusal(library.copy4[1, 1], gpu(0, 1, 2, 3, 4)[1:], four)

small = [gpu(2**k, dtype=it) for k, it in enumerate((torch.float16, torch.bfloat16, torch.float8_e4m3fn))]
library.widen[1, 1](*small, 0.5, None, single)
assert single[0].item() == 7.5

library.outer.apply[1, 1]({"out": single, "sizes": [2, 3], "scale": 0.5}, "multiply", True)
assert single[0].item() == 6
library["outer::apply"][1, 1]((single, [2, 3], 1), 0, False)
assert single[0].item() == 5
assert library.volume((2, 3), factor=7) == 42

# An instance and a default argument are compiled apart, and share the file's state all the same.
library.set_offset(0.25)
values = gpu(1, 2)
library["times<float, 4>"][1, 2](values, 3)
assert values.tolist() == [12.25, 24.25]
halves = gpu(1, dtype=torch.float16)
library.times[1, 1](halves, 3.0)
assert halves.item() == 6.25
assert (library.count_calls(single), library.count_calls(single, 1)) == (101, 102)

library.through_shared[1, 1, 64_000](single)
assert single[0].item() == 3

with torch.cuda.stream(torch.cuda.Stream()):
    own = gpu(0, 0)
    assert library.launch(own, 2) is None
    library.workspace, library.weights, library.offset = own, gpu(2, 3), 2
    library.weigh_on_default_stream()
    assert own.tolist() == [8, 7]
assert "returned cudaErrorInvalidValue" in refusal(library.launch, single, 33)
assert "a negative count" in refusal(library.launch, single, -1)
assert "count cannot hold 4294967296" in refusal(library.launch, single, 2**32)

assert library.next(library.new_counter()) == 42
assert library.swapped((1, 2), (0, 0)) == {"x": 2, "y": 1}


def throw(error):
    raise error


# A mistake would end the run.
library._program._platform.reject = throw
for call, wanted in [
    (lambda: library.copy4[1, 1](four, double), "to takes a tensor of float32, not a tensor of float64"),
    (lambda: library.copy4[1, 1](four, four.cpu()), "to takes a tensor on the GPU"),
    (lambda: library.copy4[1, 1](four, four, 1), "(const float4* from, float4* to) takes 2 arguments"),
    (lambda: library.copy4(four, four), "copy4 is a kernel"),
    (lambda: library.copy4[1, 0.5](four, four), "the block must be a count"),
    (lambda: library.launch[1, 1](four, 1), "launch is a host function"),
    (lambda: library.launch(four, 1.0), "count takes an int, not 1.0"),
    (lambda: library.launch(4, 1), "out takes a tensor of float32 or None, not 4"),
    (lambda: library.launch(four), "count is missing"),
    (lambda: library.apply[1, 1]((four, [1], 1), 0, True), "p has a field sizes that takes a list of 2"),
    (lambda: library.lanch(four, 1), "did you mean launch?"),
]:
    try:
        call()
    except TypeError as error:
        assert wanted in str(error), error
    else:
        raise AssertionError(wanted)

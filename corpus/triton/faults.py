"""Twenty faults, each planted by one edit in a kernel of right/."""

from pathlib import Path
from typing import NamedTuple

RIGHT = Path(__file__).resolve().parent / "right"


class Fault(NamedTuple):
    name: str
    kernel: str
    old: str
    new: str
    kind: str
    domain: str
    line: str  # Text of the line that the finding must point to.
    says: str  # Text of its message.

    def source(self):
        right = (RIGHT / f"{self.kernel}.py").read_text()
        assert right.count(self.old) == 1, self.name
        return right.replace(self.old, self.new)


# fmt: off
FAULTS = [
    Fault("load_without_mask", "add", "x_ptr + offsets, mask=mask", "x_ptr + offsets",
          "out-of-bounds", "shapes", "x = tl.load", "It is x_ptr here, and the mask="),
    Fault("mask_off_by_one", "add", "offsets < n", "offsets <= n",
          "out-of-bounds", "shapes", "tl.store", "past the end of out"),
    Fault("grid_rounded_down", "add", "triton.cdiv(x.numel(), 1024)", "max(x.numel() // 1024, 1)",
          "unwritten-output", "shapes", "tl.store", "never written"),
    Fault("offsets_of_32_bits", "add", "(0).to(tl.int64)", "(0)",
          "out-of-bounds", "huge", "x = tl.load", "tl.int64"),
    Fault("strides_ignored", "add", "y.contiguous()", "y",
          "wrong-value", "layout", "tl.store", "y_ptr is not contiguous"),
    Fault("load_without_other", "softmax", ', other=float("-inf")', "",
          "wrong-value", "shapes", "tl.store", "other="),
    Fault("maximum_not_subtracted", "softmax", "x - tl.max(x, axis=0)", "x",
          "wrong-value", "values", "tl.store", ""),
    Fault("method_of_a_size_of_one", "softmax", "(0).to(tl.int64) * cols", "(0) * cols.to(tl.int64)",
          "crash", "shapes", "start =", "equals 1"),
    Fault("padding_in_the_variance", "layer_norm", "tl.where(offsets < cols, x - mean, 0.0)", "x - mean",
          "wrong-value", "shapes", "tl.store", ""),
    Fault("last_tile_unmasked", "matmul", "(rows < m) & (inner[None, :] < k)", "rows < m",
          "out-of-bounds", "shapes", "a = tl.load", "a_ptr"),
    Fault("grid_of_another_configuration", "matmul", 'triton.cdiv(m, meta["TILE"])', "triton.cdiv(m, 64)",
          "unwritten-output", "nominal", "tl.store", "TILE=32"),
    Fault("product_in_tf32", "projection", ', input_precision="ieee"', "",
          "wrong-value", "nominal", "out_desc.store", 'input_precision="ieee"'),
    Fault("sum_without_atomics", "column_sum", "tl.atomic_add(out_ptr + col, part,",
          "tl.store(out_ptr + col, part + tl.load(out_ptr + col, mask=col < cols),",
          "race", "shapes", "tl.store", "tl.atomic_add"),
    Fault("no_reset_to_zero", "column_sum", 'reset_to_zero=["out_ptr"],', "",
          "wrong-value", "shapes", "tl.atomic_add", "changes out_ptr further"),
    Fault("cleared_by_the_autotuner_alone", "column_sum", "new_zeros", "new_empty",
          "uninitialised", "streams", "tl.atomic_add", "in the second call"),
    Fault("false_hint_of_alignment", "embedding", "table_ptr + start + offsets, mask=offsets < width",
          "table_ptr + tl.multiple_of(start, 4) + offsets, mask=offsets < tl.cdiv(width, 4) * 4",
          "misaligned", "shapes", "values = tl.load", "tl.multiple_of"),
    Fault("no_restore_value", "square_in_place", 'restore_value=["x_ptr"],', "",
          "wrong-value", "shapes", "tl.store", "restore_value"),
    Fault("input_overwritten", "square_in_place", "clone(memory_format=torch.contiguous_format)",
          "contiguous()", "input-modified", "shapes", "tl.store", ""),
    Fault("rows_along_the_second_axis", "cumsum", "(len(x), 1)", "(1, len(x))",
          "launch-error", "huge", "cumsum[", "65535"),
    Fault("no_barrier", "mirror", "    tl.debug_barrier()\n", "",
          "race", "nominal", "(work_ptr + start", "tl.debug_barrier()"),
]
# fmt: on

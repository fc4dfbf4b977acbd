"""A Gluon kernel that unfolds images by im2col copies, with a stride and a padding for each dimension."""

import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor, TensorDescriptorIm2Col


@gluon.jit
def unfold(images, columns):
    """One program for each tap of a 3 x 2 filter."""
    tap = gl.program_id(0)
    tile = gl.allocate_shared_memory(images.dtype, images.block_shape, images.layout)
    full = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(full, count=1)
    mbarrier.expect(full, images.block_type.nbytes)
    tma.async_load_im2col(
        images, [0, -1, 0, 0], [(tap // 2).to(gl.int16), (tap % 2).to(gl.int16)], full, tile
    )
    mbarrier.wait(full, phase=0)
    mbarrier.invalidate(full)
    tma.async_store(columns, [32 * tap, 0], tile)
    tma.store_wait(0)


x = torch.randn(2, 7, 5, 16, device="cuda")
y = torch.empty(6 * 32, 16, device="cuda")
layout = gl.NVMMASharedLayout.get_default_for([32, 16], gl.float32)
window = {
    "element_strides": [1, 2, 1, 1],
    "pixel_box_lower_corner": [-1, 0],
    "pixel_box_upper_corner": [-1, -1],
}
unfold[(6,)](
    TensorDescriptorIm2Col.from_tensor(x, [32, 16], layout, **window),
    TensorDescriptor.from_tensor(y, [32, 16], layout),
)
wanted = torch.nn.functional.unfold(x.cpu().permute(0, 3, 1, 2), (3, 2), padding=(1, 0), stride=(2, 1))
assert torch.equal(y.cpu(), wanted.view(2, 16, 6, 16).permute(2, 0, 3, 1).reshape(y.shape))

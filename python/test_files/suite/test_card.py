"""What PyTorch does with a card. Each test passes on a real one too."""

import copy
import io

import pytest
import torch
import torch.nn.functional as F
from kernels import twice
from torch._subclasses import FakeTensorMode
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils import checkpoint, dlpack

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a card")
AT_IMPORT = torch.arange(4.0, device="cuda")


class Twice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return twice(x)

    @staticmethod
    def backward(ctx, upstream):
        assert upstream.is_cuda and torch.zeros(1, device=upstream.device).is_cuda
        return twice(upstream.contiguous())


def test_a_kernel_runs_on_a_tensor_from_the_top_level():
    assert twice(AT_IMPORT).tolist() == [0, 2, 4, 6]


def test_the_card_describes_itself():
    card = torch.cuda.get_device_properties(AT_IMPORT.device)
    assert (card.major, card.minor) == torch.cuda.get_device_capability()
    assert card.multi_processor_count > 1 and torch.cuda.device_count() == 1
    assert torch.backends.cuda.is_built() and torch.cuda.is_bf16_supported()
    assert f"sm_{card.major}{card.minor}" in torch.cuda.get_arch_list()
    assert torch.accelerator.current_accelerator().type == "cuda"
    with torch.cuda.device(AT_IMPORT.device), torch.cuda.nvtx.range("a range"):
        assert torch.cuda.current_device() == 0
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        torch.cuda.set_device(1)
    with pytest.raises(RuntimeError, match="same device"):
        AT_IMPORT + torch.ones(4)


def test_tensors_print_their_values_and_their_device():
    assert f"{AT_IMPORT}" == "tensor([0., 1., 2., 3.], device='cuda:0')"
    assert repr(AT_IMPORT[:1].half()) == "tensor([0.], device='cuda:0', dtype=torch.float16)"
    assert f"{AT_IMPORT[1]:.1f} {AT_IMPORT[:1].cpu()}" == "1.0 tensor([0.])"


def test_generators_repeat_and_are_not_the_hosts():
    torch.manual_seed(5)
    state, first = torch.cuda.get_rng_state(), torch.rand(4, device="cuda")
    assert torch.cuda.initial_seed() == 5 and not torch.equal(first.cpu(), torch.rand(4))
    torch.cuda.set_rng_state(state)
    with torch.random.fork_rng():
        assert torch.equal(torch.rand(4, device="cuda"), first)
    assert torch.equal(torch.rand(4, device="cuda"), first)
    own = torch.Generator(device="cuda").manual_seed(5)
    assert isinstance(own, torch.Generator) and own.device.type == "cuda"
    assert torch.equal(torch.rand(4, device="cuda", generator=own), first)
    with pytest.raises(RuntimeError, match="device type for generator"):
        torch.rand(4, device="cuda", generator=torch.Generator())


def test_a_generators_state_is_a_seed_and_an_offset():
    own = torch.Generator(device="cuda").manual_seed(7)
    first, second = (torch.rand(4, device="cuda", generator=own) for _ in range(2))
    seed, offset = own.get_state().view(torch.int64).tolist()
    assert (seed, offset) == (7, own.get_offset()) and offset > 0 and not torch.equal(first, second)
    own.set_offset(0)
    assert torch.equal(torch.rand(4, device="cuda", generator=own), first)


def test_code_that_inductor_wrote_allocates_on_the_device():
    guards = torch._C._dynamo.guards
    made = guards._empty_strided_cuda((2, 3), (3, 1), torch.float32).fill_(2)
    guards.assert_size_stride(made, (2, 3), (3, 1))
    for reinterpret in (guards._reinterpret_tensor, torch.ops.inductor._reinterpret_tensor):
        view = reinterpret(made, (3,), (1,), 3)
        assert view.is_cuda and view.sum().item() == 6


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_follows_the_cards_lists(dtype):
    layer, x = torch.nn.Linear(4, 4).cuda(), AT_IMPORT[None]
    with torch.autocast("cuda", dtype):
        y = layer(x)
        types = [it.dtype for it in (y, y + y, y.softmax(-1), y.sum(), y.norm(), torch.addcmul(y, y, x))]
        assert types == [dtype] * 2 + [torch.float32] * 4
        assert (x.cpu() @ x.cpu().T).dtype == torch.float32 and (
            x.double() @ x.double().T
        ).dtype == torch.double
        with pytest.raises(RuntimeError, match="unsafe to autocast"):
            F.binary_cross_entropy(x.sigmoid(), x.sigmoid())
    assert layer(x).dtype == torch.float32
    y.float().sum().backward()
    torch.testing.assert_close(layer.weight.grad, x.expand(4, 4))


def test_a_model_trains_with_a_scaler():
    layer, scaler = torch.nn.Linear(4, 1, device="cuda"), torch.amp.GradScaler(init_scale=4)
    before, optimiser = layer.bias.item(), torch.optim.SGD(layer.parameters(), lr=1, foreach=True)
    scaler.scale(Twice.apply(layer(AT_IMPORT)).sum()).backward()
    scaler.step(optimiser)
    scaler.update()
    assert layer.bias.item() == pytest.approx(before - 2)


def test_gradients_follow_their_tensors_between_devices():
    on_host = torch.ones(3, requires_grad=True)
    checkpoint.checkpoint(Twice.apply, on_host.cuda(), use_reentrant=True).cpu().sum().backward()
    assert on_host.grad.is_cpu and on_host.grad.tolist() == [2, 2, 2]
    x = torch.ones(3, device="cuda", requires_grad=True)
    assert torch.autograd.grad(Twice.apply(x)[1:].sum(), x)[0].tolist() == [0, 2, 2]
    assert torch.func.vmap(lambda row: row * row.is_cuda)(AT_IMPORT).is_cuda


def test_operators_of_torch_library_launch_kernels():
    operator = torch.library.custom_op(
        "card::twice", twice, mutates_args=(), device_types="cuda", schema="(Tensor x) -> Tensor"
    )
    operator.register_autograd(lambda _context, upstream: operator(upstream.contiguous()))
    library = torch.library.Library("card", "FRAGMENT")
    library.define("outer(Tensor x, int times=1) -> Tensor")
    library.impl("outer", lambda x, times=1: Twice.apply(x) * times * x.is_cuda, "CompositeImplicitAutograd")
    x = AT_IMPORT.clone().requires_grad_()
    y = torch.ops.card.outer(operator(x), times=2)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([0, 8, 16, 24], [8] * 4)


def test_subclasses_wrap_tensors_on_the_card():
    pair = TwoTensor(AT_IMPORT, AT_IMPORT + 1) * 2
    assert twice(pair.b).tolist() == [4, 8, 12, 16]
    with FakeTensorMode():
        assert torch.empty(5).shape == (5,)


def test_storages_are_on_the_card():
    x = AT_IMPORT.clone()
    storage = x.untyped_storage()
    assert (storage.device, storage.data_ptr(), storage.nbytes()) == (x.device, x.data_ptr(), 16)
    storage.resize_(32)
    assert twice(x).tolist() == [0, 2, 4, 6]
    file = io.BytesIO()
    torch.save(x, file)
    loaded = torch.load(io.BytesIO(file.getvalue()))
    assert loaded.is_cuda and torch.equal(loaded, copy.deepcopy(x))
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cpu").is_cpu


def test_dlpack_shares_memory():
    for lent in (torch.from_dlpack(AT_IMPORT), dlpack.from_dlpack(dlpack.to_dlpack(AT_IMPORT))):
        assert lent.is_cuda and lent.data_ptr() == AT_IMPORT.data_ptr()


def test_narrow_floats_are_computed():
    small = torch.empty(6, dtype=torch.float8_e4m3fn, device="cuda")
    small[:4] = AT_IMPORT.to(small.dtype)
    assert small.float()[:4].tolist() == [0, 1, 2, 3]
    ones = torch.ones(1, 4096, dtype=torch.bfloat16, device="cuda")
    assert (ones @ ones.T).item() == 4096
    total = torch.ones(1, 1, device="cuda")
    assert torch.addmm(total, ones, ones.T, torch.float32, out=total).item() == 4097
    assert F.avg_pool3d(ones.half().view(1, 16, 16, 16), 16).item() == 1


def test_memory_is_counted():
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    x = torch.empty(1000, dtype=torch.uint8, device="cuda")
    assert torch.cuda.memory_allocated() == before + 1024
    del x
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (before, before + 1024)
    assert "Allocated memory" in torch.cuda.memory_summary()


def test_streams_and_events_give_order():
    side, start, end = torch.cuda.Stream(), *(torch.cuda.Event(enable_timing=True) for _ in range(2))
    x = AT_IMPORT + 1
    start.record()
    with torch.cuda.stream(side):
        assert torch.cuda.current_stream() == side
        start.wait()
        y = twice(x)
        end.record()
    end.synchronize()
    assert y.cpu().tolist() == [2, 4, 6, 8] and start.elapsed_time(end) > 0


def test_padding_that_nothing_uses_may_stay_unwritten():
    assert (twice(AT_IMPORT, more=-1) + 1)[:3].sum() == 9


def test_work_on_the_host_is_left_alone():
    assert torch.eye(2).to_sparse().sum() == 2 and torch.empty(2).numpy().shape == (2,)

import subprocess
import sys

import pytest

from lrcheck import Inconclusive, Mismatch
from tests.torch.helpers import (
    SCRIPTING,
    custom,
    gradcheck,
    gradgradcheck,
    nn,
    skew,
    torch,
    variable,
    wrong_paths,
)

pytestmark = SCRIPTING


@pytest.mark.parametrize(
    ("dtype", "factor"),
    [
        (torch.float64, 1.0001),
        (torch.float32, 1.01),
        (torch.float16, 1.5),
        (torch.bfloat16, 1.5),
        (torch.complex128, 1.0001),
        (torch.complex64, 1.01),
    ],
    ids=str,
)
def test_each_dtype_is_checked_as_it_is(dtype, factor):
    seen = set()

    def func(x):
        seen.add(x.dtype)
        return torch.sin(x)

    x = variable(3, 4, dtype=dtype)
    assert gradcheck(func, x)
    assert wrong_paths(lambda x: skew(factor)(func(x)), x)
    assert seen == {dtype}


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_verdict_does_not_depend_on_scale(scale):
    x = variable(5)
    assert gradcheck(lambda x: scale * x.exp(), x)
    assert wrong_paths(lambda x: scale * skew(-1)(x.exp()), x)


def test_a_forgotten_conjugate_is_caught():
    z = variable(4, dtype=torch.complex128)
    assert gradcheck(custom(torch.square, lambda z, grad: 2 * z.conj() * grad), z)
    assert wrong_paths(custom(torch.square, lambda z, grad: 2 * z * grad), z)


def test_real_and_complex_mix():
    z, x = variable(4, dtype=torch.complex128), variable(4)
    inputs = z.detach().conj().requires_grad_(), x
    assert gradcheck(
        lambda z, x: (z.abs() * x, torch.fft.fft(x) * z), inputs, check_forward_ad=True
    )
    assert inputs[0].is_conj()


def test_the_wrong_one_of_several_inputs_is_named():
    def func(a, rows, power, b, scale, nothing):
        return a[rows] ** power, (skew(2)(b) * scale).sum(), a.argmax(), nothing

    inputs = variable(3, 2), torch.tensor([0, 2, 2]), 3, variable(4), torch.randn(4), None
    assert {path[:9] for path in wrong_paths(func, inputs)} == {"inputs[3]"}


def test_inputs_and_outputs_may_be_nested():
    def func(pair, named):
        return {"y": [pair[0] * pair[1]], "z": skew(2)(named["w"])}

    assert wrong_paths(func, ([variable(2), variable(2)], {"w": variable()})) == ["inputs[1]['w']"]


def test_an_output_without_a_gradient_is_left_out_and_named():
    report = gradcheck(lambda x: (x.sin(), x.detach().cos()), variable(3))
    assert "output[1]" in str(report)


def test_a_lost_graph_is_a_mismatch_unless_the_function_is_flat():
    assert wrong_paths(lambda x: x.detach().sin(), variable(3))
    assert gradcheck(torch.argmax, variable(3))
    assert gradcheck(torch.floor, variable(3))


def test_strides_reach_the_function():
    def assumes_rows(x, grad):
        return grad * x.as_strided(x.shape, (x.shape[1], 1)).cos()

    func = custom(torch.sin, assumes_rows)
    assert gradcheck(func, variable(3, 4))
    assert wrong_paths(func, variable(4, 3).T)
    assert wrong_paths(func, variable(3, 8)[:, ::2])


@pytest.mark.parametrize(
    "pair",
    [
        lambda x: (x, x),
        lambda x: (x, x.flip(0)),
        lambda x: (x, x.detach()),
        lambda x: (x[:2], x[1:]),
        lambda x: (x.expand(2, 3), x.exp()),
    ],
    ids=["same", "derived", "constant alias", "overlapping", "expanded"],
)
def test_inputs_may_share_memory_or_history(pair):
    inputs = pair(variable(3))
    assert gradcheck(lambda a, b: a * b.sin(), inputs)
    assert wrong_paths(lambda a, b: skew(1.01)(a) * b.sin(), inputs)


def test_a_constant_may_share_memory_with_an_input():
    x = variable(3)
    target = x.detach()
    assert gradcheck(lambda x: (x * target).sum(), x)


def test_masks_of_infinity_are_no_obstacle():
    x = torch.tensor([0.3, -torch.inf, 1.2], dtype=torch.float64, requires_grad=True)
    assert gradcheck(lambda x: x.log_softmax(0), x)
    assert wrong_paths(lambda x: skew(1.01)(x).log_softmax(0), x)


def test_empty_inputs_pass_if_the_backward_pass_runs():
    assert gradcheck(torch.sin, variable(0, 3), check_forward_ad=True)
    assert gradgradcheck(torch.sum, variable(0, dtype=torch.bfloat16))
    with pytest.raises(IndexError):
        gradcheck(custom(torch.sin, lambda x, grad: grad[0]), variable(0))


def test_sparse_gradients_and_outputs_are_read_as_dense():
    assert gradcheck(nn.Embedding(5, 2, sparse=True), torch.tensor([1, 1, 4]))
    assert gradcheck(lambda x: x.to_sparse(), variable(2, 2))


def test_it_works_under_no_grad_and_on_a_function_that_differentiates():
    def slope(x):
        return torch.autograd.grad(x.sin().sum(), x, create_graph=True)

    x = variable(3)
    with torch.no_grad():
        assert gradcheck(slope, x)
        assert wrong_paths(skew(2), x)


def test_what_cannot_be_told_is_not_a_pass():
    with pytest.raises(Inconclusive):
        gradcheck(lambda x: x.sin() + 1e7, variable(3, dtype=torch.float32))


def test_a_failure_hides_our_frames():
    with pytest.raises(Mismatch) as caught:
        gradcheck(skew(2), variable(3))
    assert [entry.name for entry in caught.traceback.filter(caught)] == [
        "test_a_failure_hides_our_frames"
    ]


@pytest.mark.slow
def test_it_works_optimised_with_warnings_as_errors_and_without_jax():
    script = (
        "import sys, torch; from lrcheck.torch import gradcheck\n"
        "x = torch.ones(3, requires_grad=True)\n"
        "print(gradcheck(torch.sin, x).verdict, 'jax' in sys.modules, flush=True)\n"
        "gradcheck(lambda x: x * x.detach(), x)"
    )
    run = subprocess.run(
        [sys.executable, "-O", "-Werror", "-c", script], capture_output=True, text=True
    )
    assert run.stdout == "match False\n"
    assert "Mismatch" in run.stderr


@pytest.mark.filterwarnings("ignore:Sparse .* beta", "ignore:Sparse invariant")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)
def test_a_sparse_input_is_checked_in_the_entries_that_it_stores(layout):
    matrix = torch.randn(4, 3, dtype=torch.float64).triu().to_sparse(layout=layout).requires_grad_()

    def func(matrix, x, factor=1):
        assert matrix.layout == layout
        return skew(factor)(matrix.to_dense()) @ x

    assert gradcheck(func, (matrix, variable(3, 2)))
    assert {path[:9] for path in wrong_paths(func, (matrix, variable(3, 2), 2))} == {"inputs[0]"}
    assert matrix.grad is None


@pytest.mark.filterwarnings("ignore:.*quantiz")
def test_quantised_and_meta_constants_pass_through():
    weights = torch.quantize_per_tensor(torch.randn(3), 0.1, 0, torch.qint8)
    inputs = variable(3), weights, torch.empty(3, device="meta")
    assert gradcheck(lambda x, w, like: (x * w.dequantize()).reshape(like.shape), inputs)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_a_view_that_was_taken_before_the_check_moves_with_its_variable(dtype):
    x = torch.linspace(-1, 2, 6, dtype=dtype).reshape(3, 2).requires_grad_()
    view, constant, before = x.t(), x.detach(), x.detach().clone()
    assert gradcheck(lambda x: view.sin() @ x, x)
    assert gradcheck(lambda x: (x - constant / 2).square(), x)
    with pytest.raises(Mismatch):
        gradcheck(lambda x: view * view.detach(), x)
    assert torch.equal(x, before)

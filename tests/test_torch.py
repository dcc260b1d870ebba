import inspect
import subprocess
import sys

import pytest

import lrcheck
from lrcheck import Inconclusive, Mismatch

torch = pytest.importorskip("torch")
nn = torch.nn
gradcheck, gradgradcheck = lrcheck.torch.gradcheck, lrcheck.torch.gradgradcheck

# Forward mode imports torch's decompositions, which use its deprecated torch.jit.script.
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*:DeprecationWarning")


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def variable(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def custom(forward, backward, jvp=None):
    """A one-argument Function; `backward` and `jvp` take the input and the incoming vector."""

    class Custom(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            ctx.save_for_forward(x)
            return forward(x)

        @staticmethod
        def backward(ctx, grad):
            return backward(*ctx.saved_tensors, grad)

        @staticmethod
        def jvp(ctx, tangent):
            return jvp(*ctx.saved_tensors, tangent)

    return Custom.apply


def skew(factor):
    return custom(torch.clone, lambda x, grad: factor * grad, lambda x, tangent: tangent.clone())


def wrong_paths(*args, check=gradcheck, **options):
    with pytest.raises(Mismatch) as caught:
        check(*args, **options)
    return [entry.path.rpartition(" / d ")[2] for entry in caught.value.report.worst]


@pytest.mark.parametrize("name", ["gradcheck", "gradgradcheck"])
def test_the_signature_is_torchs(name):
    ours, theirs = (inspect.signature(getattr(m, name)) for m in (lrcheck.torch, torch.autograd))
    kinds = [{name: p.kind for name, p in s.parameters.items()} for s in (ours, theirs)]
    assert list(kinds[0].items()) == list(kinds[1].items())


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


def test_sparse_gradients_and_outputs_are_read_as_dense():
    assert gradcheck(nn.Embedding(5, 2, sparse=True), torch.tensor([1, 1, 4]))
    assert gradcheck(lambda x: x.to_sparse(), variable(2, 2))


class Net(nn.Module):
    def __init__(self, factor=1.0, rate=0.0):
        super().__init__()
        self.first = nn.utils.parametrizations.spectral_norm(nn.Linear(3, 4, bias=False))
        self.norm, self.drop, self.last = nn.BatchNorm1d(4), nn.Dropout(rate), nn.Linear(4, 2)
        self.first.eval()  # In training, its gradient leaves out the power iteration.
        self.register_buffer("steps", torch.zeros(()))
        self.skew = skew(factor)
        self.double()

    def forward(self, x):
        self.steps = self.steps + 1
        hidden = self.drop(self.norm(self.first(x)).tanh()) * self.steps
        return hidden @ self.last.weight.T + self.skew(self.last.bias)


def batch():
    return torch.randn(6, 3, dtype=torch.float64)


WAYS = {
    "module": lambda net, x: (net, x),
    "method": lambda net, x: (net.forward, x),
    "argument": lambda net, x: (lambda net, x: net(x), (net, x)),
    "closure": lambda net, x: (lambda *_: net(x), tuple(net.parameters())),
}


@pytest.mark.parametrize("way", WAYS)
def test_parameters_are_checked_and_named(way):
    assert gradcheck(*WAYS[way](Net(), batch()), check_forward_ad=True)
    paths = wrong_paths(*WAYS[way](Net(factor=2), batch()))
    assert paths
    assert all("last.bias" in path for path in paths)


def test_frozen_and_tied_parameters():
    net = Net(factor=2)
    net.last.bias.requires_grad_(False)
    assert gradcheck(net, batch())
    tied = nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3))
    tied[2].weight = tied[0].weight
    assert gradcheck(tied, torch.randn(2, 3), check_forward_ad=True)


def snapshot(net, x):
    tensors = [x, *net.parameters(), *net.buffers()]
    grads = [tensor.grad for tensor in tensors if tensor.grad is not None]
    facts = [(id(t), t.data_ptr(), t._version, t.tolist()) for t in (*tensors, *grads)]
    return facts, torch.get_rng_state().tolist(), len(nn.modules.module._global_forward_pre_hooks)


@pytest.mark.parametrize("check", [gradcheck, gradgradcheck])
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("fails_at", [None, 1, 4])
def test_everything_is_as_before(check, way, fails_at):
    net, x, calls = Net(), batch(), []
    net(x).sum().backward()

    def meddle(*_):
        torch.manual_seed(5)
        net.last.bias.grad = torch.ones_like(net.last.bias)
        calls.append(None)
        if len(calls) == fails_at:
            raise KeyboardInterrupt

    net.drop.register_forward_hook(meddle)
    before = snapshot(net, x)
    if fails_at:
        with pytest.raises(KeyboardInterrupt):
            check(*WAYS[way](net, x))
    else:
        assert check(*WAYS[way](net, x))
    assert snapshot(net, x) == before


def test_a_graph_built_before_the_check_still_works():
    x = variable(3)
    loss = x.sin().sum()
    gradcheck(torch.exp, x, check_forward_ad=True)
    loss.backward()
    assert torch.equal(x.grad, x.cos())


def test_running_statistics_given_as_inputs_are_as_before():
    mean, variance = torch.zeros(3), torch.ones(3)
    inputs = variable(5, 3, dtype=torch.float32), mean, variance, None, None, True
    assert gradcheck(nn.functional.batch_norm, inputs)
    assert (mean.tolist(), variance.tolist()) == ([0] * 3, [1] * 3)


def test_a_function_that_changes_its_input_is_named():
    x = variable(3)
    before = x.tolist()
    with pytest.raises(ValueError, match=r"changes inputs\[0\]"):
        gradcheck(lambda x: x * x.data.mul_(2).sum(), x)
    assert x.tolist() == before


def test_an_error_at_the_inputs_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        gradcheck(lambda x: 1 / 0, variable(3), raise_exception=False)


@pytest.mark.parametrize("way", WAYS)
def test_dropout_is_named_as_randomness(way):
    net = Net(rate=0.01)
    state = torch.get_rng_state()
    with pytest.raises(ValueError, match=r"random.*drop \(Dropout\).*\.eval\(\)"):
        gradcheck(*WAYS[way](net, torch.eye(3, dtype=torch.float64)))
    assert torch.equal(torch.get_rng_state(), state)
    assert gradcheck(*WAYS[way](net.eval(), batch()))


def test_seeded_dropout_is_checked():
    def func(x):
        torch.manual_seed(1)
        return nn.functional.dropout(x).sin()

    assert gradcheck(func, variable(8))
    with pytest.raises(ValueError, match=r"random.*dropout"):
        gradcheck(nn.functional.dropout, variable(8))


def test_it_works_under_no_grad_and_on_a_function_that_differentiates():
    def slope(x):
        return torch.autograd.grad(x.sin().sum(), x, create_graph=True)

    x = variable(3)
    with torch.no_grad():
        assert gradcheck(slope, x)
        assert wrong_paths(skew(2), x)


def test_raise_exception_false_gives_a_false_report():
    report = gradcheck(skew(2), variable(3), raise_exception=False)
    assert not report
    assert report.verdict == "mismatch"


@pytest.mark.parametrize("check", [gradcheck, gradgradcheck])
@pytest.mark.parametrize("option", ["eps", "atol", "rtol", "nondet_tol"])
def test_a_tolerance_draws_a_warning_and_excuses_nothing(check, option):
    with pytest.warns(UserWarning, match=f"does not use {option}") as caught:
        assert wrong_paths(lambda x: skew(1.01)(x).sin(), variable(3), check=check, **{option: 1.0})
    assert caught[0].filename == __file__


def test_forward_mode_is_checked_when_asked_for():
    func, x = custom(torch.sin, lambda x, g: g * x.cos(), lambda x, t: -t * x.cos()), variable(3)
    assert gradcheck(func, x)
    with pytest.raises(Mismatch, match="forward mode"):
        gradcheck(func, x, check_forward_ad=True)
    assert gradcheck(skew(2), x, check_forward_ad=True, check_backward_ad=False)


def test_batching_is_checked_when_asked_for():
    def through_numpy(x, vector):
        return torch.tensor(vector.tolist(), dtype=x.dtype)

    func, x = custom(torch.clone, through_numpy, through_numpy), variable(3)
    for option in ("check_batched_grad", "check_batched_forward_grad"):
        assert gradcheck(
            lambda a, b: a.sin(), (x, variable(2)), check_forward_ad=True, **{option: True}
        )
        with pytest.raises(RuntimeError, match=r"storage|[Bb]atch"):
            gradcheck(func, x, check_forward_ad=True, **{option: True})


@pytest.mark.parametrize("default", [None, 1.0], ids=["raises", "not zero"])
def test_undefined_gradients_are_checked_unless_declined(default):
    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.set_materialize_grads(False)
            return 2 * x, 3 * x

        @staticmethod
        def backward(ctx, a, b):
            return None if a is None else 2 * a + 3 * (default if b is None else b)

    assert gradcheck(Pair.apply, variable(3), check_undefined_grad=False)
    with pytest.raises(Mismatch, match=r"output\[1\] is None"):
        gradcheck(Pair.apply, variable(3))


def test_what_cannot_be_told_is_not_a_pass():
    with pytest.raises(Inconclusive):
        gradcheck(lambda x: x.sin() + 1e7, variable(3, dtype=torch.float32))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.complex128], ids=str)
def test_second_derivatives(dtype):
    options = {"check_fwd_over_rev": True, "check_batched_grad": True}
    inputs = variable(2, 3, dtype=dtype), variable(3, dtype=dtype)
    assert gradgradcheck(lambda a, b: ((a @ b).sin(), b.exp()), inputs, **options)
    cube = custom(lambda x: x**3, lambda x, grad: grad * (3 * x * x.detach()).conj())
    assert gradcheck(cube, inputs[1])
    assert wrong_paths(cube, inputs[1], check=gradgradcheck)


def test_a_gradient_that_lost_its_graph_is_caught_beside_one_that_kept_it():
    sine = custom(torch.sin, lambda x, grad: (grad * x.cos()).detach())
    assert wrong_paths(
        lambda a, b: (sine(a), b.exp()), (variable(2), variable(2)), check=gradgradcheck
    )


def test_grad_outputs_are_used_as_given():
    seen = []

    def backward(x, grad):
        seen.append(grad)
        return grad * x.cos()

    func, x, v = custom(torch.sin, backward), variable(3), torch.randn(3, dtype=torch.float64)
    assert gradgradcheck(func, x, v)
    assert all(torch.equal(grad, v) for grad in seen)
    assert gradgradcheck(lambda x: x.sin().sum(), x, (None,))
    assert gradgradcheck(func, x, gen_non_contig_grad_outputs=True)
    assert not seen[-1].is_contiguous()


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: gradcheck(torch.sin, x.detach()), ValueError, "requires_grad"),
        (lambda x: gradcheck(lambda x: x.sum().item(), x), TypeError, "must return a tensor"),
        (lambda x: gradcheck(lambda x: (x, object()), x), TypeError, r"output\[1\] is of type"),
        (lambda x: gradcheck(torch.sin, x.to_sparse(), masked=True), TypeError, "not a dense"),
        (lambda x: gradcheck(torch.sin, x, check_backward_ad=False), ValueError, "one of"),
        (lambda x: gradcheck(torch.sin, x, check_batched_forward_grad=True), ValueError, "needs"),
        (lambda x: gradgradcheck(torch.sin, x, (x, x)), ValueError, "2 entries"),
        (lambda x: gradgradcheck(torch.sin, x, x[:2]), ValueError, r"shape \(3,\)"),
    ],
)
def test_misuse_is_refused(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(variable(3))


def test_a_failure_hides_our_frames():
    with pytest.raises(Mismatch) as caught:
        gradcheck(skew(2), variable(3))
    assert [entry.name for entry in caught.traceback.filter(caught)] == [
        "test_a_failure_hides_our_frames"
    ]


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

import re

import pytest

from tests.networks.examining import examined, status
from tests.networks.styles import STYLES

COURSE = STYLES["course"]
REGRESSION = """
    import numpy as np
    def loss_and_gradient(w, X, y):
        margins = 1 - y * (X @ w)
        loss = np.mean(np.maximum(0, margins))
        grad = -X.T @ (y * (margins > 0)) / len(y)
        return loss, grad
"""


def test_the_first_wrong_value_is_named_in_the_courses_terms(tmp_path):
    verdict = examined(tmp_path, COURSE.planted(0)[0]).verdicts[0]
    assert verdict.fault.cause.startswith("`dZ1` is not ∂J/∂Z1; `dA1` above it is right")
    assert verdict.fault.diff == "- dZ1 = dA1 * (1 - A1)\n+ dZ1 = dA1 * (1 - A1 ** 2)"
    marks = {node.name: node.status for node in verdict.graph}
    assert [marks[name] for name in ("W2", "Z2", "A1")] == ["correct"] * 3
    assert [marks[name] for name in ("Z1", "W1", "b1")] == ["wrong"] * 3
    z1 = next(node for node in verdict.graph if node.name == "Z1")
    assert {verdict.graph[index].name for index in z1.inputs} == {"X", "W1", "b1"}


@pytest.mark.slow
def test_independent_faults_are_each_reported(tmp_path):
    source, line = COURSE.planted(0)
    verdict = examined(tmp_path, source.replace("np.dot(dZ2, A1.T)", "np.dot(dZ2, A2.T)")).verdicts[
        0
    ]
    lines = {fault.location.line for fault in (verdict.fault, *verdict.further_faults)}
    assert lines == {line - 3, line}


@pytest.mark.parametrize("old", ["dZ1|dA1", "W1", "backward_propagation", "Y"])
@pytest.mark.slow
def test_no_renaming_turns_a_pass_into_an_accusation_or_back(tmp_path, old):
    def renamed(source):
        return re.sub(rf"\b({old})\b", lambda found: f"q{found[0][::-1]}q", source)

    assert status(examined(tmp_path, renamed(COURSE.source))) != "wrong"
    assert status(examined(tmp_path, renamed(COURSE.planted(0)[0]))) != "consistent"


def test_a_branch_that_never_ran_withholds_the_pass(tmp_path):
    branch = '    if m > 100:\n        dW1 = dW1 * 2\n    return {"dW1"'
    found = examined(tmp_path, COURSE.source.replace('    return {"dW1"', branch))
    assert status(found) == "unchecked"
    assert found.verdicts[0].findings[0].detail == "line 33 never ran"


def test_each_mode_of_a_layer_is_tried(tmp_path):
    source = """
        import numpy as np
        def act_forward(z, mode):
            return (np.tanh(z) if mode == "tanh" else np.exp(z) if mode == "exp" else z), z
        def act_backward(dout, cache, mode):
            if mode == "tanh":
                return dout * (1 - np.tanh(cache) ** 2)
            if mode == "exp":
                return dout * np.exp({})
    """
    assert status(examined(tmp_path, source.format("cache"))) == "consistent"
    assert examined(tmp_path, source.format("-cache")).verdicts[0].fault.location.line == 9


@pytest.mark.slow
def test_a_bias_that_never_moves_is_no_pass(tmp_path):
    source = re.sub(r" *self\.b1 \+= .*\n", "", STYLES["updating"].source)
    assert status(examined(tmp_path, source)) == "unchecked"


def test_a_factor_common_to_all_steps_belongs_to_the_learning_rate(tmp_path):
    source = STYLES["updating"].source.replace("delta2 = (y", "delta2 = 7 * (y")
    assert status(examined(tmp_path, source)) == "consistent"


def test_a_backward_pass_that_cannot_be_called_is_unchecked_and_not_covered(tmp_path):
    found = examined(tmp_path, "def backward(tape, n):\n    return tape.pop().pull(n).grad * 2\n")
    assert (status(found), found.covered) == ("unchecked", frozenset())


def test_helpers_get_no_verdict_and_are_not_run(tmp_path):
    source = "def area(w, h):\n    raise SystemExit\ndef total(rows):\n    return sum(rows) / 2\n"
    found = examined(tmp_path, source)
    assert (found.verdicts, found.covered, found.not_checked) == ((), frozenset(), ())


def test_a_regression_is_judged_only_on_request(tmp_path):
    faulty = REGRESSION.replace("-X.T", "X.T")
    assert not examined(tmp_path, faulty).verdicts
    assert status(examined(tmp_path, faulty, linear=True)) == "wrong"
    assert status(examined(tmp_path, REGRESSION, linear=True)) == "consistent"


def test_a_rule_that_reverses_the_gradient_on_purpose_is_not_accused(tmp_path):
    pytest.importorskip("torch")
    source = """
        import torch
        class Reverse(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                return x.view_as(x)
            @staticmethod
            def backward(ctx, grad):
                return grad * -1
    """
    assert status(examined(tmp_path, source)) == "unchecked"


def test_one_example_does_not_excuse_a_gradient_that_it_makes_zero(tmp_path):
    source = """
        import numpy as np
        def norm_forward(x, gamma):
            centred = x - x.mean(axis=0)
            return gamma * centred / 2, centred
        def norm_backward(dout, cache):
            dgamma = (dout * cache).sum(axis=0)
            return dgamma
    """
    assert status(examined(tmp_path, source)) == "wrong"


def test_a_layer_that_a_network_vouches_for_is_tried_at_other_settings(tmp_path):
    tanh = "class Tanh:\n    def __init__(self, slope=1.0):\n        self.slope = slope\n"
    source = STYLES["objects"].source.replace("class Tanh:\n", tanh)
    source = source.replace("np.tanh(x)", "np.tanh(self.slope * x)")
    assert status(examined(tmp_path, source)) == "wrong"


def test_a_square_root_in_an_initialiser_makes_no_step_adaptive(tmp_path):
    source = STYLES["ratings"].source.replace("rand(len(R), K)", "rand(len(R), K) / np.sqrt(K)")
    assert status(examined(tmp_path, source)) == "consistent"

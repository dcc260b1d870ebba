"""Each student loses marks on exactly the functions that are wrong."""

import functools

import pytest

from lrcheck.grading.assignment import prepare
from lrcheck.grading.marking import mark_all
from lrcheck.loading import load, locate
from lrcheck.loading.guards import quiet
from tests.grading import classes

# The benchmark grades them all. These classes take long, so one student stands for each idea.
CHOSEN = {
    "network": "own_cache own_cache_bad_backward bad_cache xavier three_layers_only",
    "optimisers": "rewritten first_step_only other_default wrong_split overflows priors_unused",
    "clustering": "rewritten with_replacement empty_cluster ignores_labels constant_column",
    "objects": "other_velocity mean_db bias_of_ones stores_input",
}
STUDENTS = [
    (name, student)
    for name in classes.NAMES
    for student in CHOSEN.get(name, "").split() or classes.read(name).students
]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    @functools.cache
    def prepared(name, script=True, rules=""):
        written = classes.read(name)
        if not script:
            written.solution = written.solution.partition(classes.SCRIPT)[0]
        solution, folder = written.write(tmp_path_factory.mktemp(name))
        solution.with_suffix(".toml").write_text(rules)
        with quiet():
            return prepare(locate(str(solution)), seed=0, examples=40), folder, written.wrong

    return prepared


def lost(assignment, path, mends=False):
    with quiet():
        student = load(path, exercises=assignment.names).globals
        marks = mark_all(assignment, student, {}, unmended=() if mends else assignment.names)
    return {mark.name: mark for mark in marks if mark.status != "correct"}


@pytest.mark.parametrize(("name", "student"), STUDENTS)
@pytest.mark.slow
def test_marks_are_lost_on_exactly_the_wrong_functions(course, name, student):
    assignment, folder, wrong = course(name)
    assert all("were inferred" in note and name == "unscripted" for note in assignment.notes)
    assert set(lost(assignment, folder / f"{student}.py")) == wrong[student]


@pytest.mark.parametrize("student", ["loops", "stable", "no_bias", "untrained", "fixed_size"])
def test_inputs_are_inferred_for_a_solution_without_a_script(course, student):
    assignment, folder, wrong = course("logistic", script=False)
    assert "inputs were inferred: w (" in assignment.notes[2]
    assert set(lost(assignment, folder / f"{student}.py")) == wrong[student]


def test_a_backward_pass_is_unchecked_if_nothing_can_make_its_cache(course, tmp_path):
    assignment, folder, _ = course("caches")
    (path := tmp_path / "ada.py").write_text((folder / "crash.py").read_text().replace("0.01)", ""))
    statuses = {name: mark.status for name, mark in lost(assignment, path).items()}
    assert statuses["norm_forward"] == "wrong"
    assert statuses["norm_backward"] == "unchecked"


def test_a_wrong_backward_pass_is_wrong_beside_a_wrong_forward_pass(course):
    assignment, folder, _ = course("caches")
    assert lost(assignment, folder / "both.py")["norm_backward"].status == "wrong"


def test_the_instructor_is_told_of_a_line_that_no_input_reached(tmp_path):
    text = "def f(x):\n    if x == 1234.5:\n        return 0\n    return x\nf(0.3)"
    (tmp_path / "solution.py").write_text(text)
    with quiet():
        assignment = prepare(locate(str(tmp_path / "solution.py")), seed=0, examples=40)
    assert assignment.notes == ["`f` has a line that no input reached: `return 0`."]


def test_a_cause_comes_with_its_line_and_its_mend(course):
    assignment, folder, _ = course("logistic")
    mark = lost(assignment, folder / "sign.py", mends=True)["sigmoid"]
    assert mark.diff == "- s = 1 / (1 + np.exp(z))\n+ s = 1 / (1 + np.exp(-z))"
    assert mark.location.line == 5


def test_an_absent_function_is_missing_and_a_crash_has_its_line(course):
    assignment, folder, _ = course("logistic")
    assert lost(assignment, folder / "absent.py")["predict"].status == "missing"
    assert ".as_type(" in lost(assignment, folder / "crash.py")["predict"].location.source


def test_without_a_mend_a_mark_names_an_unused_argument_or_the_endless_loop(course):
    assignment, folder, _ = course("caches")
    assert (
        lost(assignment, folder / "endless.py")["Tanh.forward"].location.source == "while len(x):"
    )
    assignment, folder, _ = course("logistic")
    [mark] = lost(assignment, folder / "no_bias.py").values()
    assert mark.reason.endswith("it never uses its argument `b`")


def test_an_unwritten_backward_pass_is_wrong_and_a_syntax_error_shows_no_stub(course, tmp_path):
    text = (
        "def norm_forward(x, gamma, beta)\n    pass\ndef norm_backward(dout, cache):\n    return dx"
    )
    (path := tmp_path / "ada.py").write_text(text)
    marks = lost(course("caches")[0], path)
    assert "NameError" in marks["norm_backward"].reason
    assert "line 1 has a syntax error" in marks["norm_forward"].reason
    assert marks["norm_forward"].location is None


def test_rules_choose_the_functions_and_refuse_loops_over_the_data(course):
    rules = "vectorised = true\n[points]\npropagate = 2.5\noptimize = 1"
    assignment, folder, _ = course("logistic", rules=rules)
    assert assignment.points == {"propagate": 2.5, "optimize": 1}
    assert not lost(assignment, folder / "stable.py")
    [mark] = lost(assignment, folder / "loops.py").values()
    assert (mark.name, mark.location.source) == ("propagate", "for i in range(m):")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("[points]\nsigmod = 1", "names `sigmod`"),
        ("[points]\nsigmoid = -1", "from 0 up"),
        ("vectorized = true", "has `vectorized`"),
        ("points = 3", "a table"),
        ("points = [", "not TOML"),
    ],
)
def test_bad_rules_are_refused(course, rules, message):
    with pytest.raises(ValueError, match=message):
        course("logistic", rules=rules)


def test_a_size_that_the_solution_ignores_stays_with_its_partner(tmp_path):
    head = "import numpy as np\ndef fit(X, Y, show=False):\n"
    rest = "        print((X[:1] - Y).mean())\n    return X.sum(axis=0)\n"
    script = "fit(np.random.randn(2, 5), np.random.randn(1, 5))"
    (tmp_path / "solution.py").write_text(f"{head}    if show:\n{rest}{script}")
    (tmp_path / "ada.py").write_text(f"{head}    if True:\n{rest}")
    with quiet():
        assignment = prepare(locate(str(tmp_path / "solution.py")), seed=0, examples=40)
    assert not lost(assignment, tmp_path / "ada.py")


@pytest.mark.parametrize(
    ("doc", "solution", "rewrite", "arguments"),
    [
        (
            "Y -- labels (0 if a dog, 1 if a cat), of shape (1, number of examples)",
            "(A - Y).sum() / Y.shape[1]",
            "(A - Y).mean()",
            "np.random.rand(1, 5), np.array([[0, 1, 1, 0, 1]])",
        ),
        (
            "The share of A that is in Y. Both are arrays of distinct ids.",
            "np.isin(A, Y).mean()",
            "len(set(A) & set(Y)) / len(A)",
            "np.array([4, 0, 2, 1]), np.array([0, 2, 3])",
        ),
    ],
)
def test_inputs_keep_to_the_docstring(tmp_path, doc, solution, rewrite, arguments):
    head = f'import numpy as np\ndef f(A, Y):\n    """{doc}"""\n    return '
    (tmp_path / "solution.py").write_text(f"{head}{solution}\nf({arguments})")
    (tmp_path / "ada.py").write_text(head + rewrite)
    (tmp_path / "bob.py").write_text(f"{head}{rewrite} * A.size / {4 + ('dog' in doc)}")
    with quiet():
        assignment = prepare(locate(str(tmp_path / "solution.py")), seed=0, examples=40)
    assert not lost(assignment, tmp_path / "ada.py")
    assert lost(assignment, tmp_path / "bob.py")

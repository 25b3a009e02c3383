"""The checker's own behaviour: stubs, errors, general diagnoses and the forms of its feedback."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import nnlab
from nnlab import check, hint
from nnlab.course.catalogue import find
from nnlab.exercises.checker import judge
from nnlab.exercises.source import Program


def check_behaviour(name, answer):
    """Judge as when there is no source to edit."""
    return judge(find(name), answer, Program())


def test_feedback_names_the_mistake_shows_an_input_and_points_to_the_lesson():
    def batch_norm(x, gamma, beta, axes, epsilon):
        variance = x.var(axes, keepdims=True, ddof=1)
        return gamma * (x - x.mean(axes, keepdims=True)) / np.sqrt(variance + epsilon) + beta

    first = batch_norm.__code__.co_firstlineno
    assert str(check("batch_norm", batch_norm)).splitlines() == [
        f"Not yet. {find('batch_norm').explain('n_minus_one')[0]}",
        f"  Line {first + 1}, in batch_norm: variance = x.var(axes, keepdims=True, ddof=1)",
        "Smallest input that shows it: x = [[0.], [4.]], gamma = [[1.]], beta = [[0.]], axes = (0,), "
        "epsilon = 1e-05",
        "  yours [[-0.707], [0.707]]    expected [[-1.000], [1.000]]",
        'Lesson 05 explains this under "The variance".',
    ]


def unwritten(x):
    raise NotImplementedError


@pytest.mark.parametrize("stub", [unwritten, lambda x: None, lambda x: ..., lambda x: (None, ...)])
def test_stub_is_not_attempted(stub):
    feedback = check("softmax", stub)
    assert (feedback.passed, feedback.mistake) == (False, None)
    assert "not attempted yet" in str(feedback)


def test_forgotten_return_is_told_from_a_stub():
    def forgetful(x):
        special.softmax(x - 1, axis=-1)

    assert check("softmax", forgetful).mistake == "nothing_returned"
    assert "prints but returns nothing" in str(check("softmax", lambda x: print(x)))


def test_input_changed_in_place_fails_and_leaves_the_cases_intact():
    def softmax(x):
        x -= x.max(-1, keepdims=True)
        return special.softmax(x, axis=-1)

    before = [x.copy() for (x,) in find("softmax").all_cases]
    assert check("softmax", softmax).mistake == "changes_input"
    assert all(np.array_equal(x, old) for (x,), old in zip(find("softmax").all_cases, before, strict=True))


@pytest.mark.parametrize(
    ("mistake", "change"),
    [
        ("wrong_sign", lambda y: -y),
        ("constant_factor", lambda y: y / 3),
        (None, lambda y: y * len(y)),
        ("wrong_shape", lambda y: y[None]),
        ("wrong_count", lambda y: (y, {"cache": y})),
        ("not_numbers", str),
        ("not_numbers", lambda y: [[1], [2, 3]]),
        ("not_finite", np.sqrt),
    ],
)
def test_general_diagnoses(mistake, change):
    feedback = check_behaviour("dense", lambda x, W, b: change(x @ W + b))
    assert (feedback.passed, feedback.mistake) == (False, mistake)
    assert "Not yet" in feedback._repr_html_()


@pytest.mark.parametrize("name", ["dense", "softmax", "cross_entropy", "batch_norm"])
def test_placeholders_are_not_taken_for_known_mistakes(name):
    assert check_behaviour(name, lambda *case: 0).mistake == "all_zeros"
    assert check(name, lambda first, *rest: first).mistake == "input_returned"
    assert check_behaviour(name, lambda *case: find(name).reference(*case) * np.nan).mistake == "not_finite"
    assert check_behaviour(name, lambda *case: 1 / 0).mistake is None


def test_wrong_signature():
    assert check("dense", lambda x, W: x @ W).mistake == "wrong_signature"
    assert "wrong order" in str(check("dense", lambda W, x, b: x @ W + b))
    assert check("dense", lambda inputs, weights, biases, unused=None: inputs @ weights + biases)


def test_unknown_mistake_marks_only_the_differing_cells():
    feedback = check_behaviour("softmax", lambda x: np.minimum(special.softmax(x, axis=-1), 0.8))
    assert feedback.mistake is None
    assert "yours [[0.119, 0.800]]    expected [[0.119, 0.881]]" in str(feedback)
    assert "The first value that differs is result[0, 1]: 0.8 in place of 0.88" in str(feedback)
    assert feedback._repr_html_().count("outline") == 2


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(["dense", "softmax", "cross_entropy", "batch_norm"]), st.floats(0.1, 2))
def test_arbitrary_distortion_gets_no_diagnosis(name, strength):
    def distorted(*case):
        y = find(name).reference(*case)
        return y + strength * np.cos(7 * y)

    feedback = check_behaviour(name, distorted)
    assert (feedback.passed, feedback.mistake) == (False, None)


def test_right_results_are_told_from_wrong_ones():
    feedback = check_behaviour("dense_backward", lambda dy, x, W: (dy @ W.T, np.sin(x.T @ dy), dy.sum(0)))
    assert "dW: yours" in str(feedback)
    assert "db: yours" not in str(feedback)
    assert "dx: yours" not in str(feedback)


def test_two_slips_get_no_false_cause():
    feedback = check("dense", lambda x, W, b: x @ W.T)
    assert (feedback.status, feedback.mistake) == ("wrong", "unused_argument")
    assert "never uses b" in feedback.message


def test_error_is_reported_with_the_learners_line_and_escaped():
    def softmax(x):
        return np.reshape(x, "<script>")

    feedback = check("softmax", softmax)
    assert feedback.mistake is None
    assert 'in softmax: return np.reshape(x, "<script>")' in str(feedback)
    assert "\n  TypeError: " in str(feedback)
    assert "<script>" not in feedback._repr_html_()
    assert __file__ not in str(feedback)


def test_error_in_a_notebook_quotes_the_cell_that_raised():
    script = """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell()
shell.run_cell("import nnlab\\ndef total(x):\\n    return x.summ()")
shell.run_cell("def softmax(x):\\n    return x / total(x)\\nprint(nnlab.check('softmax', softmax))")
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "Line 3, in total: return x.summ()\n  AttributeError" in printed


def test_prints_and_warnings_do_not_flood_the_page(capsys, recwarn):
    def noisy(x):
        print("<b>step\n" * 100, end="")
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

    feedback = check("softmax", noisy)
    assert capsys.readouterr() == ("", "")
    assert not recwarn
    assert str(feedback).count("step") == 6
    assert "<b>step" not in feedback._repr_html_()


def test_planted_bug_is_not_given_away_even_beside_a_new_slip():
    exercise = find("batch_norm_bug")
    secret, _ = exercise.explain(exercise.planted)
    feedback = check_behaviour(exercise.name, exercise.variant(exercise.planted, "n_minus_one"))
    assert (feedback.status, feedback.mistake) == ("wrong", None)
    assert secret not in str(feedback)


def test_misuse_names_the_cure():
    with pytest.raises(ValueError, match="Did you mean 'batch_norm'"):
        check("batchnorm", unwritten)
    with pytest.raises(ValueError, match=r"The exercises are: .*softmax"):
        hint("qqq")
    with pytest.raises(TypeError, match="without calling it"):
        check("softmax", np.ones(3))
    with pytest.raises(TypeError, match="comes first"):
        check(unwritten, "softmax")
    with pytest.raises(ValueError, match="from 1 to 3"):
        hint("softmax", 4)


def test_each_asking_gives_one_more_hint(monkeypatch):
    monkeypatch.setattr(nnlab.exercises.hints, "_reached", {})
    assert [str(hint("dense")).count(" of 3: ") for _ in range(4)] == [1, 2, 3, 3]


def test_checking_loads_no_heavy_library():
    script = """
import json, sys, nnlab
nnlab.check("batch_norm", lambda *case: case[0])._repr_html_()
print(json.dumps(list(sys.modules)))
"""
    loaded = json.loads(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    )
    assert not {"tensorflow", "matplotlib", "ipywidgets", "pandas", "sklearn"} & set(loaded)


def test_unknown_mistake_still_names_an_argument_that_has_no_effect():
    feedback = check("leaky_relu", lambda x, slope: np.where(x > 0, x, 0.037 * x))
    assert feedback.mistake == "unused_argument"
    assert "never uses slope" in str(feedback)
    assert check_behaviour("leaky_relu", lambda x, slope: np.where(x > 0, x, slope**3 * x)).mistake is None


def test_softmax_shifted_by_the_mean_is_not_accepted_in_a_gradient():
    def cross_entropy_backward(logits, labels):
        exponentials = np.exp(logits - logits.mean(1, keepdims=True))
        p = exponentials / exponentials.sum(1, keepdims=True)
        return (p - np.eye(p.shape[1])[labels]) / len(p)

    assert check("cross_entropy_backward", cross_entropy_backward).mistake == "shift_not_max"

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fbmpy.errors import UserError
from fbmpy.spec.formula import evaluate
from fbmpy.spec.formula_functions import DENSITIES, UNIVARIATE


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("-x^2+1", -3),
        ("6/2 3", 9),
        ("3x[x1-{1+1}]", 18),
        ("1.5E2/.5", 300),
        ("Sin 1^2 + Cos(1)^2", 1),
        ("2PiPi", 2 * math.pi**2),
        ("2Exp(1)", 2 * math.e),
        ("Frac(-0.25) + Sign(-3) + Theta 0 + Delta 1", 0.75),
        ("LGamma 5", math.log(24)),
        ("LogSumExp(1000,1000,-5)", 1000 + math.log(2)),
        ("x ~ Normal(1,9)", -stats.norm.logpdf(2, 1, 3)),
        ("ExpGamma(x,3,4)", -stats.gamma.logpdf(math.e**2, 3, scale=1 / 4) - 2),
        ("ExpGamma2(x,6,5)", -stats.gamma.logpdf(math.e**2, 3, scale=5 / 3) - 2),
        ("Bernoulli(0,0.25)", -math.log(0.75)),
        ("0*Log(0)", 0),
        ("-1/0", -math.inf),
        ("Sinh(-1000)", -math.inf),
        ("(-2)^1025", -math.inf),
        ("Sqrt(-1)", math.nan),
    ],
)
def test_values(formula, value):
    assert evaluate(formula, {"x": 2.0, "x1": 5.0}) == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "the end"),
        ("2*-3", "'-' at character 3"),
        ("(1]", r"expected '\)'"),
        ("2^0.5", "whole exponent"),
        ("1.3e4", "variable 'e4'"),
        ("Normal(1,2)", "expected ','"),
        ("Sqr(2)", "did you mean 'Sqrt'"),
        ("Custom(2)", "external functions"),
        ("__import__('os')", "'_' at character 1"),
        ("(" * 5000, "nest"),
    ],
)
def test_faults_are_named(formula, message):
    with pytest.raises(UserError, match=message):
        evaluate(formula, {})


def combined(parts):
    return st.one_of(
        st.builds(lambda a, b: (f"[{a[0]}+{b[0]}]", a[1] + b[1]), parts, parts),
        st.builds(lambda a, b: (f"({a[0]} - {b[0]})", a[1] - b[1]), parts, parts),
        st.builds(lambda a, b: (f"{a[0]} {b[0]}", a[1] * b[1]), parts, parts),
    )


@given(st.recursive(st.integers(0, 9).map(lambda n: (str(n), n)), combined, max_leaves=12))
def test_written_arithmetic_reads_back(written):
    assert evaluate(written[0], {}) == written[1]


tokens = [*UNIVARIATE, *DENSITIES, "LogSumExp", "1E308", "(1/0)", "(0-1)", *"x012.E+-*/^~,()[] ²"]


@given(st.lists(st.sampled_from(tokens), max_size=10).map("".join) | st.text())
def test_any_text_gives_a_number_or_a_message(formula):
    try:
        assert isinstance(evaluate(formula, {"x": 0.0}), float)
    except UserError as error:
        assert str(error)


@given(st.lists(st.floats(), min_size=3, max_size=3))
def test_no_function_raises(values):
    assert all(isinstance(function(values[0]), float) for function in UNIVARIATE.values())
    assert all(isinstance(each(*values[:count]), float) for each, count in DENSITIES.values())

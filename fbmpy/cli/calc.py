"""calc: evaluate a formula."""

from fbmpy.cli.options import fbm_command
from fbmpy.cli.usage import usage_error
from fbmpy.spec.formula import assign, evaluate


@fbm_command("[VARIABLE=FORMULA]... FORMULA")
def command(words: list[str]) -> None:
    """Print the value of FORMULA, after making the assignments in order.

    A variable is a small letter and perhaps a digit. Formulas have + - * / and brackets of any
    shape; * may be left out, ^ takes a positive whole number, and 1000 is 1E3. There are also:

    \b
      Pi  Sin Cos Tan Sinh Cosh Tanh Log Exp Sqrt LGamma Abs Frac Sign
      Theta (1 from zero up)  Delta (1 at zero)  LogSumExp(a,b,...)
      minus log densities, also written x~Normal(mean,variance):
        Normal(x,mean,variance)  Gaussian(x,mean,variance)  Bernoulli(x,p)
        ExpGamma(x,shape,rate)   ExpGamma2(x,alpha,mean)

    \b
    Example:
      calc p=0.25 n=300 "Sqrt(p(1-p)/n)"
    """
    if not words:
        raise usage_error()
    variables: dict[str, float] = {}
    for assignment in words[:-1]:
        assign(assignment, variables)
    print(f"{evaluate(words[-1], variables):g}".replace("e", "E"))

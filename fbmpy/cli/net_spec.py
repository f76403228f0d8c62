"""net-spec: create a log, or show its network."""

from fbmpy.cli.options import fbm_command, print_lines
from fbmpy.cli.usage import split_log
from fbmpy.errors import note
from fbmpy.log import Log
from fbmpy.net.likelihoods import REGISTRY, parse_model
from fbmpy.report.config_text import configuration_lines
from fbmpy.report.spec_text import network_lines, size_corrections, size_lines
from fbmpy.run.stored.network import create_network_log, load_net
from fbmpy.spec.network import NetSpec
from fbmpy.spec.network_syntax import split_model


@fbm_command("LOG [INPUTS [SETS] {HIDDEN [ACTIVATION] [PRODUCT]} OUTPUTS / {GROUP=PRIOR [FLAG]}]")
def command(words: list[str]) -> None:
    """Start a run: create the file LOG, with the layers of a network and the priors of its weights.

    A prior says how large a group's weights are likely to be. They share a typical size, their
    sigma, which is near WIDTH. With an ALPHA it is learnt from the data, and the smaller the ALPHA,
    the further it may stray. net-fit chooses all this for you.

    Given only LOG, show its network; add `sizes` for the parameters in each group, or `config` for
    configured connections. An earlier LOG is backed up if it holds anything but specifications.

    \b
    SETS        sets:3,1+4,...   consecutive inputs that share a sigma: here three, then one
                with four details, which the set's adjustment in ai also scales;
                1+4x9 is nine such sets
    ACTIVATION  tanh (default), logistic, softplus, softplus0 or identity; or softmax or
                normalize, over the layer, over each of N channels (softmax%N), or over
                each N consecutive units (softmax/N)
    PRODUCT     product:LAYER[.UNIT]   multiply by an earlier hidden layer, or by its one unit
    GROUP       ih# hh# h#h# ho# io   weights, from and to inputs, hidden layers, outputs
                bh# bo   biases       ti th#   offsets       ah# ao ai   adjustments
                Hidden layers count from 0. A group without a prior does not exist.
    PRIOR       [x]WIDTH[:ALPHA[:ALPHA[:ALPHA]]], with alphas for the group, each source unit
                and each weight; x scales by the number of sources. Adjustments take one alpha.
                A last ! pins each weight to its sigma, !- to minus that, and !! to either.
    FLAG        omit:[-]1,2,...   leave out these inputs, or with - all others
                config:SOURCE,... share or thin out connections (see net-config-check)
                widths:1,0.3,...  the typical size of each unit's adjustment (otherwise 1)
                tables:500x3@2,...  after ei=WIDTH: inputs 2 to 4 are an embedding of 500 labels

    The positional priors of older FBM releases work too: after the `/`, give ti [ih bh th {hh ih
    bh th}] {ho} io bo [/ {ah} ao], with - for a group that is absent.

    \b
    Example: 5 inputs, 8 hidden units and 1 output.
      net-spec log 5 8 1 / ih=0.2:0.5:1 bh=0.05:0.5 ho=x0.05:0.5 bo=100
    """
    path, rest = split_log(words)
    if not set(rest) <= {"sizes", "config"}:
        network, model = split_model(rest, [each.word for each in REGISTRY])
        create_network_log(path, NetSpec.parse(network), parse_model(model) if model else None)
        return
    with Log(path) as log:
        net = load_net(log)
    print_lines(network_lines(net))
    if "sizes" in rest:
        print_lines(size_lines(net))
        for correction in size_corrections(net):
            note(correction)
    if "config" in rest:
        print_lines(configuration_lines(net))

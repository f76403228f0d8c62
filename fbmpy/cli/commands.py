"""The one table of commands, which serves `fbmpy NAME`, the console scripts and bin/.

Command `net-mc` is the click command called `command` in `fbmpy.cli.net_mc`, and so on.
The summaries are here so that listing the commands imports none of them.
"""

TASKS: dict[str, dict[str, str]] = {
    "From a table to answers": {
        "net-fit": "Learn to predict one column of a CSV or Excel table",
        "net-apply": "Predict the rows of a table, with uncertainty",
        "net-effects": "Show how the prediction changes with each column",
        "net-explain": "Show what each column contributes to each row's prediction",
        "net-suggest": "Print the rows to try next, to optimise a target or to learn",
        "net-report": "Write a report on a model, as an HTML page",
        "net-export": "Write a small model to share, or a file for ArviZ",
    },
    "Specify a run by hand, as in FBM": {
        "net-spec": "Create a log with a network and its priors",
        "model-spec": "Say what kind of target the network predicts",
        "data-spec": "Copy training and test data into a log",
        "rand-seed": "Set the random seed",
        "net-gen": "Add untrained networks, random or fixed",
        "net-genp": "Draw momenta for the last iteration",
        "mc-spec": "Choose how net-mc moves from network to network",
        "mc-temp-sched": "Set the schedule for annealing and tempering",
        "net-config-check": "Check a list of sparse or shared connections",
    },
    "Train": {
        "net-mc": "Sample networks that fit the data",
        "net-rej": "Sample a tiny posterior exactly, by rejection",
        "net-gd": "Train by gradient descent",
        "aleco-train": "Train a network or a committee by ALECO-2",
        "ebl-train": "Train by Extended Bayesian Learning",
    },
    "Predict": {
        "net-pred": "Predict test cases and score the predictions",
        "net-avepred": "Score the predictions of successive windows of iterations",
        "committee": "Average networks and score the committee",
        "net-eval": "Evaluate networks on a grid or on given inputs",
    },
    "Inspect": {
        "net-diag": "Say whether a fit ran for long enough",
        "net-display": "Print a network's weights and sigmas",
        "net-tbl": "Tabulate quantities over iterations",
        "net-plt": "Plot quantities, as numbers or as a figure",
        "net-hist": "Make a histogram of a quantity",
        "net-dvar": "Measure how rough the networks' functions are",
        "net-stepsizes": "Print the default step sizes",
        "net-grad-test": "Compare the gradient with finite differences",
        "mc-ais": "Summarise the weights of annealed importance sampling",
    },
    "Manage logs": {
        "log-last": "Print the last iteration of each log",
        "log-records": "List what a log holds at each iteration",
        "log-copy": "Copy a range of iterations to a new log",
        "mc-temp-filter": "Copy the iterations at one temperature to a new log",
        "log-append": "Append one log's iterations to another",
        "log-import": "Append the iterations of one of FBM's binary logs",
        "log-equal": "Say whether two iterations are equal",
    },
    "Generate data": {
        "gen-gauss5": "Five overlapping Gaussian classes",
        "gen-spirals": "Two interlocked spirals",
    },
    "Helpers for scripts": {
        "calc": "Evaluate a formula",
        "mean": "Average columns of numbers",
        "series": "Analyse a time series",
        "find-min": "Find the line with the least value",
        "grid": "Print the points of a grid",
        "extract": "Split a file's lines at random",
        "combine": "Put files side by side",
        "zeros": "Print a table of zeros",
        "case-indicators": "Print inputs that tell the training cases apart",
        "using": "Run a command in a given precision, or on the GPU",
    },
}

TERMS = {
    "log": "The file that holds a run: its settings, data and networks",
    "case": "A row of data: inputs, and the targets to predict",
    "prior": "How large the weights are likely to be, before any data",
    "sigma": "The typical size of some weights; a hyperparameter",
    "posterior": "The networks that suit both the prior and the data",
    "draw": "One network sampled from the posterior",
    "chain": "One run of the sampler: a draw at each iteration",
    "warm-up": "A chain's first iterations, which predictions leave out",
    "range": "Some iterations: 101: from 101 on, 101:200%10 every tenth",
}

COMMANDS = [name for commands in TASKS.values() for name in commands]

# pip leaves out the helpers, whose generic names would clash with other programs.
INSTALLED = [name for name in COMMANDS if name not in TASKS["Helpers for scripts"]]

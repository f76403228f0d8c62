"""From a table and net-fit's options to a training set, and to its folds."""

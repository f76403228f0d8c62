"""From a table to a model, for net-fit, net-apply and the scikit-learn estimators."""

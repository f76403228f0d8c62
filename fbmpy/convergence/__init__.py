"""Whether draws can be trusted: R-hat, effective sizes, drift, and verdicts in words."""

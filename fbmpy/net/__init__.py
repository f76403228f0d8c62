"""The model in plain array code: layout, forward pass, likelihoods, priors."""

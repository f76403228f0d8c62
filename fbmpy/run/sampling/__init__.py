"""net-mc's job: a log's Markov chains, and where they start."""

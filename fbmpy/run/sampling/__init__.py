"""The jobs of net-mc and net-rej: a log's Markov chains, and independent draws."""

"""What net-fit chooses for a table: inputs, likelihood, network and budget. It touches no log."""

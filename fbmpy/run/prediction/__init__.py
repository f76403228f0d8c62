"""Predictions from a log's networks: for test cases, committees, grids and raw inputs."""

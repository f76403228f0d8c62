"""What a run shows: its diagnosis, traces, scores, relevance and exported draws."""

"""Jobs that fill or copy a log without training: its data, generated networks, copies."""

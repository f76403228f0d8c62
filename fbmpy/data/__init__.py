"""Tables: their files, what their columns mean, and the cases that a network makes of them."""

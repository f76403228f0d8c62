"""What an evaluation or a potential is asked for, as flags."""

LOSS, GRADIENT, OUTPUTS, ROW_LOSSES = 1, 2, 4, 8
FRESH = 16  # for a potential: what it holds fixed may have changed
SLOPE_SIZES = 32  # squared, in place of the rows' losses
DRAGGED = 64  # see kernels/batches.py

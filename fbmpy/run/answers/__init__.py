"""What only a posterior can answer: totals, reasons, and the next experiment."""

"""A fitted model as an ONNX graph, recorded from the same NumPy code that predicts."""

from fbmpy.report.graph.model import write_onnx

__all__ = ["write_onnx"]

"""Models that run in this process: a causal model writes, an entailment model judges."""

import os

# Libraries read these as they are imported. ONNX Runtime would report its use to its makers, and torch's idle
# threads would spin on the cores that ONNX Runtime needs.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

"""Where torch runs, and in which precision."""

import torch


def default_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_fast_bf16(device: torch.device | str) -> bool:
    """Whether the hardware itself computes in bf16. Emulated bf16 runs, but several times slower than fp32."""
    device = torch.device(device)
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type == "cpu":
        capabilities = torch.cpu.get_capabilities()
        # The kernels that use these instructions are oneDNN's, which some builds (macOS) lack.
        native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
        return native and torch.backends.mkldnn.is_available()
    # Metal accepts bf16 on chips that only emulate it, and torch does not say which those are.
    return False

"""Keeps the libraries in a worker off the network. They read these variables when they load."""

import os

NO_TELEMETRY = {
    # ONNX Runtime would store an id for this machine, and upload events.
    "ORT_DISABLE_TELEMETRY": "1",
    # The hub's client would describe this installation in each request, and report on transfers.
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # JAX turns this on where it finds a TPU.
    "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0",
}
# Even for a local folder, `transformers` looks up any repository that its files name.
_OFFLINE = "HF_HUB_OFFLINE"
_USERS_OFFLINE = "PASSBENCH_USERS_HF_HUB_OFFLINE"


def offline_environment() -> dict[str, str]:
    return {
        **NO_TELEMETRY,
        # Some architectures would fetch native kernels, and run them.
        "USE_HUB_KERNELS": "NO",
        _OFFLINE: "1",
        _USERS_OFFLINE: os.environ.get(_OFFLINE, ""),
    }


def allow_downloads() -> None:
    """In a worker that has not imported the hub's client yet. The user's own setting holds."""
    os.environ[_OFFLINE] = os.environ[_USERS_OFFLINE]

"""The machines."""

from passbench.engine.machines.local.machine import LocalMachine
from passbench.engine.machines.machine import Machine

LOCAL: Machine = LocalMachine()

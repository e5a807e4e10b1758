"""Chooses microkernels for a module in Linalg, whatever format it came from. For workers.

`lifting` reads each op as a tensor of `tensors`. The rules give some a `Layer` in their place, and
`emission` writes those that are still needed as dispatches.
"""

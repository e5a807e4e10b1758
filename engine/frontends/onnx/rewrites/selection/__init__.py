"""Chooses, by their shapes, the ops that Passbench's microkernels compute."""

"""One file for each target, and the devices and architectures that they have."""

"""Reads the IR that another run of a compiler has left: logs of dumps, and trace folders."""

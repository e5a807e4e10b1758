"""The dataflow graph of printed IR, and what a pass has done to it. It needs no parser."""

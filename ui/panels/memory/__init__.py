"""The Memory panel: a call's buffers along its dispatches, and the bytes of the files."""

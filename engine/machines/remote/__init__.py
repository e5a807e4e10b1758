"""Runs modules on another machine, through an agent that uses `local` there."""

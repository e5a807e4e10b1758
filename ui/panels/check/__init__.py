"""The verdict, blame, and two pipelines side by side."""

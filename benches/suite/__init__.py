"""Benchmarks. Each compares programs side by side, in a sandbox of the end-to-end rig."""

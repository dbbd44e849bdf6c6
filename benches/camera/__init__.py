"""Synthetic camera faults and the videos that carry them, for `camera_faults.py`."""

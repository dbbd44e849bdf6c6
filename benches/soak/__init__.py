"""Runs Forelook for a long time under faults, and checks its accounts and its size. Linux only.

    python3 benches/soak FORELOOK features --streams 16 --hours 24
    python3 benches/soak FORELOOK video --minutes 60 --rtsp-server PATH

It prints a report as JSON, and exits 1 if a check failed. Its files go under TMPDIR.
"""

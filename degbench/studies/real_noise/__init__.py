"""The real-noise benchmark, which belongs to no paper."""

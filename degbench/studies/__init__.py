"""The study loop, and one package per paper with its studies and claims."""

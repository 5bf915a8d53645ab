"""Importing this configures a short-lived process. The command and the scripts import it first.

Loading pandas and SciPy creates many long-lived objects. Garbage collection over them, during
the imports and at exit, would take a quarter of the time of `degbench compare`.
"""

import atexit
import gc
import os

gc.set_threshold(200_000)
atexit.register(gc.freeze)

# Otherwise pydantic reads the metadata of every installed package, to look for plug-ins.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")

# Read by glibc in the jobs that this process starts. Otherwise it returns each freed array to
# the kernel, and the studies spend a fifth of their time on page faults.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 * 2**20))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(128 * 2**20))

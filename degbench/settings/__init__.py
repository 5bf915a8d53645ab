"""Validated settings. Planning a run imports only these, so they import no numerical library."""

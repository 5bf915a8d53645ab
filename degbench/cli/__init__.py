"""The `degbench` command."""

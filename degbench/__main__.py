import degbench.common.process_setup  # noqa: F401
from degbench.cli.commands import main

if __name__ == "__main__":
    main(prog_name="degbench")

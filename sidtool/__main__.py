"""`python -m sidtool`."""

from sidtool.cli.main import main

main()

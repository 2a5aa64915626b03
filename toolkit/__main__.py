"""`python -m toolkit`."""

from toolkit.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())

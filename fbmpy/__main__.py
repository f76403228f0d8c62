"""Entry point of `python -m fbmpy`."""

from fbmpy.cli.main import main

if __name__ == "__main__":
    main()

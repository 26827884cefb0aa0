"""``python -m gvpnet``."""

from gvpnet.cli import main

if __name__ == "__main__":
    main()

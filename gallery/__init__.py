"""The pictures of the docs. Each module has ``PICTURES``: names, and functions that draw them."""

"""A polynomial response surface, which a wide table's regression is mixed with."""

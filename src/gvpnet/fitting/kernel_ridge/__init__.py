"""A kernel ridge regression of the classes, which a small table's classifier is mixed with."""

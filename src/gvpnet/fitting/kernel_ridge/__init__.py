"""A kernel ridge regression of the classes, which a classifier is mixed with."""

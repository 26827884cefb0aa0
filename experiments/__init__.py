"""Seeded experiments on the open questions of Ness §7: ``python -m experiments.NAME``."""

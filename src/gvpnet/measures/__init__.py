"""Measures on binary trees."""

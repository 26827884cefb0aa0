"""Smooth curves along directions, fitted jointly, with their penalties set by the evidence."""

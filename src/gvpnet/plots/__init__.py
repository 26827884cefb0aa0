"""Pictures, each drawn on the Matplotlib axes that it is given."""

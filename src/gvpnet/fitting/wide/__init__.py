"""A wide layer: hundreds of plain units, whose directions stochastic gradients find."""

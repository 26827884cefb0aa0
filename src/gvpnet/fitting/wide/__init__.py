"""A wide layer: a thousand plain bumps, whose directions are learned by stochastic gradients."""

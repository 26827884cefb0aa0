"""The definitions, lemmas and examples of Ness's GVP paper, ready to run."""

"""Group terms: a curve for each group of rows that share the values of a few inputs."""

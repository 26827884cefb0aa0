"""The scikit-learn faces of the fitting methods."""

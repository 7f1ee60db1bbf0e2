"""The stages and the fitted state of `AutoRBFRegressor`."""

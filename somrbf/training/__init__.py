"""From a user's table to a fitted predictor: the columns' roles, and the catalogue of models."""

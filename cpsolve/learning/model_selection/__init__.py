"""Selection of the hypothesis class by description length, and cross-validation."""

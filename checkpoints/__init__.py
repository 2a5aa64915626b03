"""Small trained weights that ship with the package, each with its command and score."""

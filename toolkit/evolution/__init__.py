"""A population of actors that evolves beside gradient learners."""

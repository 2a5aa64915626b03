"""The steps of `survey`: reading the sea, laying out the mission, and writing the plan."""

"""Each kind of task, wired to what a run asks of it."""

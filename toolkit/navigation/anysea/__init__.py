"""One policy for any sea: generated seas, the chart that it steers by, and its rivals."""

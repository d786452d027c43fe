"""From floats to integers: statistics from sample data, and the passes that use them."""

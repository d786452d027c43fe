"""The compile pipeline: its stages, its options, and every pass by name."""

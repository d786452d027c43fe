"""The passes that fit a model to an NPU: its engines, tiles and buffers."""

"""The passes that fit a model to an NPU: its number formats, engines, tiles and buffers."""

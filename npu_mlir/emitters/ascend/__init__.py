"""Ascend deploy graphs, which the vendor's ATC compiles. They are written from tf and quant ops."""

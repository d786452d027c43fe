"""Cuts the calls of one op into tiles that an NPU copies, computes and stores in overlap."""

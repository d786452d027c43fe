"""The back end for Sophgo's CV181x and CV180x. It is a plugin, which `plugin.py` puts together."""

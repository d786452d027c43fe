"""The instruction set: its data, rules, bits, meaning and time."""

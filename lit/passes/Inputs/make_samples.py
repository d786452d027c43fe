"""Usage: make_samples.py FILE.npy ROW... saves each row, such as 1,2,3, as a (1, n) sample."""

import sys

import numpy as np

rows = [[row.split(",")] for row in sys.argv[2:]]
np.save(sys.argv[1], np.array(rows, np.float32))

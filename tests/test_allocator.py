import csv
import itertools

import numpy as np
import pytest

from npu_mlir.memory.allocator import QUICK, allocate, peak
from npu_mlir.memory.ordering import Task, least_peak_order
from npu_mlir.memory.problem import Buffer, find_overlap, lower_bound


@pytest.mark.parametrize("seed", range(10))
def test_random_problems_are_solved_without_overlap(seed):
    rng = np.random.default_rng(seed)
    starts, lengths, sizes = (rng.integers(1, high, 30).tolist() for high in (40, 12, 500))
    buffers = [
        Buffer(s, s + n, 8 * size) for s, n, size in zip(starts, lengths, sizes, strict=True)
    ]
    offsets = allocate(buffers, placements=QUICK)
    assert offsets == allocate(buffers, placements=QUICK)
    assert find_overlap(buffers, offsets) is None
    assert all(offset % 8 == 0 for offset in offsets)
    assert lower_bound(buffers) <= peak(buffers, offsets) <= 1.1 * lower_bound(buffers)


def test_the_checker_sees_one_shared_byte():
    buffers = [Buffer(0, 2, 10), Buffer(1, 3, 10), Buffer(2, 4, 10)]
    assert find_overlap(buffers, [0, 10, 0]) is None
    assert find_overlap(buffers, [0, 9, 20]) == (0, 1)


def test_a_lead_lets_a_result_overlap_its_source_from_below_only():
    buffers, leads = [Buffer(0, 2, 100), Buffer(1, 3, 100)], {(1, 0): 16}
    assert allocate(buffers, leads) == [16, 0]
    assert lower_bound(buffers, leads) == 116
    assert find_overlap(buffers, [8, 0], leads) and find_overlap(buffers, [0, 16], leads)


def test_each_branch_is_finished_before_the_next_is_widened():
    widen = [Task((0,), (1 + branch,)) for branch in range(3)]
    narrow = [Task((1 + branch,), (4 + branch,)) for branch in range(3)]
    order = least_peak_order([*widen, *narrow, Task((4, 5, 6), ())], [1, 90, 90, 90, 1, 1, 1])
    assert all(b == a + 3 for a, b in itertools.islice(itertools.pairwise(order), 0, 6, 2))


@pytest.mark.parametrize("name", "AFK")
def test_hard_problems_come_within_a_tenth_of_capacity(corpus, name):
    with open(corpus / "allocation" / f"{name}.1048576.csv") as file:
        rows = csv.DictReader(file)
        buffers = [Buffer(int(row["lower"]), int(row["upper"]), int(row["size"])) for row in rows]
    offsets = allocate(buffers)
    assert find_overlap(buffers, offsets) is None
    assert peak(buffers, offsets) <= 1.1 * 1048576

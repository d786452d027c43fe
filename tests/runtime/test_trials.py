"""The choice of how much to share among threads, on made-up timings."""

import ctypes
from collections import Counter

import pytest

from npu_mlir.runtime import native

ALONE = 2**31 - 1


class Trials:
    def __init__(self, *parts):
        self.runtime, self.state = native.library(), ctypes.create_string_buffer(1024)
        self.runtime.npu_start_trials(self.state)
        for count in parts:
            self.runtime.npu_note_parts(self.state, count)

    def run(self, seconds, runs, helped=True):
        """How often each threshold was used, if a run at it takes so long."""
        used = Counter()
        for _ in range(runs):
            is_timed = self.runtime.npu_wants_timing(self.state)
            used[least := self.runtime.npu_least_parts(self.state)] += 1
            if is_timed:
                self.runtime.npu_record_run(self.state, ctypes.c_double(seconds[least]), helped)
        return used


@pytest.mark.parametrize("unit", [1e-5, 1e-2])
@pytest.mark.parametrize("best", [2, 8, 32, ALONE])
def test_the_quickest_level_gets_nearly_all_runs(best, unit):
    seconds = dict.fromkeys([2, 8, 32, ALONE], 1.5 * unit) | {best: unit}
    (trials := Trials(3, 10, 100)).run(seconds, 5000)
    assert trials.run(seconds, 20000)[best] > 19600


def test_sharing_must_gain_something():
    assert Trials(100).run({2: 1e-4, 32: 1e-4, ALONE: 1.01e-4}, 9000)[ALONE] > 8000


def test_it_follows_a_change_in_the_machine():
    trials = Trials(3)
    assert trials.run({2: 3e-4, ALONE: 1e-4}, 9000)[ALONE] > 8000
    assert trials.run({2: 6e-5, ALONE: 1e-4}, 30000)[2] > 20000


def test_one_spoilt_trial_changes_nothing():
    trials = Trials(100)
    trials.run({2: 0.03, 32: 0.03, ALONE: 0.02}, 10)
    assert trials.run({2: 0.01, 32: 0.01, ALONE: 0.02}, 12)[ALONE] <= 1


def test_trials_wait_for_the_helpers_but_not_for_ever():
    trials, seconds = Trials(3), {2: 1.1e-4, ALONE: 1e-4}
    assert trials.run(seconds, 200, helped=False) == {2: 200}
    assert trials.run(seconds, 50000, helped=False)[ALONE] > 45000


def test_the_first_runs_share_all_that_they_can():
    assert Trials(3, 100).run({}, 8) == {2: 8}

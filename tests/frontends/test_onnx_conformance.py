"""Each of ONNX's node tests passes or is refused: none gives a wrong answer."""

from collections import Counter

from onnx_conformance import cases, judge


def test_no_node_test_is_wrong():
    verdicts = {case.name: judge(case)[0] for group in cases().values() for case in group}
    assert [name for name, verdict in verdicts.items() if verdict == "wrong"] == []
    counts = Counter(verdicts.values())
    assert counts["passed"] > 2 * counts["refused"]

    never_passed = {
        kind
        for kind, group in cases().items()
        if not any(verdicts[case.name] == "passed" for case in group)
    }
    # Their tests have an opset that is too old, a sequence at an end, or integer operands.
    assert never_passed <= {"Not", "SequenceInsert", "SplitToSequence", "Equal"}

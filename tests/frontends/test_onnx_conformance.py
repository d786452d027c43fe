"""None of ONNX's node tests gives a wrong answer, and just those in onnx_passing.txt pass."""

from onnx_conformance import PASSING, cases, judge


def test_the_listed_node_tests_pass_and_the_others_are_refused():
    verdicts = {case.name: judge(case) for group in cases().values() for case in group}
    listed = set(PASSING.read_text().split())
    assert [name for name, (verdict, _) in verdicts.items() if verdict == "wrong"] == []

    passed = {name for name, (verdict, _) in verdicts.items() if verdict == "passed"}
    lost = {name: verdicts.get(name, "is no longer run") for name in sorted(listed - passed)}
    assert lost == {}, "these passed before"
    way_out = "list them: PYTHONPATH=tests python tests/frontends/onnx_conformance.py --update"
    assert sorted(passed - listed) == [], f"these pass now; {way_out}"

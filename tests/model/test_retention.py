"""At a limit, many items of one kind never push out the only one of another."""

from rtpslens.model.basics.retention import most_telling


def test_each_kind_keeps_its_first_and_its_latest():
    items = ["a1", "a2", "b1", "a3", "a4", "a5", "a6"]
    assert most_telling(items, 4, kind=lambda item: item[0]) == ["a1", "b1", "a5", "a6"]


def test_failures_outlast_successes_but_for_the_last_success():
    items = ["ok1", "ok2", *(f"failed{n}" for n in range(9)), "ok3", "ok4"]
    kept = most_telling(items, 5, kind=lambda item: item[0], gravity=lambda item: item[0] == "f")
    assert kept == ["ok1", "failed0", "failed7", "failed8", "ok4"]

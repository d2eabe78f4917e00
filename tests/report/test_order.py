"""A report does not depend on where objects lie in memory, which decides the order of a set."""

import random

import pytest

import rtpslens
from recordings import CAPTURES
from rtpslens.model import Endpoint, Host, Participant, Process


@pytest.mark.parametrize("path", sorted(CAPTURES.rglob("*.pcap*")), ids=lambda path: path.name)
def test_the_order_of_sets_does_not_show(monkeypatch, path):
    def report(seed):
        hashes, chance = {}, random.Random(seed)
        for kind in (Participant, Endpoint, Host, Process):
            monkeypatch.setattr(kind, "__hash__", lambda self: hashes.setdefault(id(self), chance.getrandbits(60)))
        return rtpslens.analyze(path).to_json()

    assert report(1) == report(2)

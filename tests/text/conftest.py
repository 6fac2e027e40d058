import pytest

from ltrnb.text import Collection


@pytest.fixture
def tiny():
    documents = {
        "a": "Naïve rank of the C++ rank",
        "b": "rank order in C",
        "c": "naïve Bayes, naïve wing, flutter rank",
        "d": "",
        "e": "heat flow",
    }
    return Collection("tiny", documents, {"1": "the rank of naïve C++ zebras"}, {"1": {"a": 2, "b": -1}})

import pytest

from kbqa.embeddings import number_triples


@pytest.fixture(scope="session")
def facts():
    """Sixty people, each born in one of six towns, working in another, and speaking the language of the first."""
    return [
        fact
        for n in range(60)
        for fact in (
            (f"person{n}", "born_in", f"town{n % 6}"),
            (f"person{n}", "works_in", f"town{(n + 1) % 6}"),
            (f"person{n}", "speaks", f"language{n % 6}"),
        )
    ]


@pytest.fixture(scope="session")
def triples(facts):
    return number_triples(facts)


@pytest.fixture
def graph_file(facts, tmp_path):
    path = tmp_path / "graph.tsv"
    path.write_text("".join("\t".join(fact) + "\n" for fact in facts))
    return path

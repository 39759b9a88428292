import pytest

PREFIX = "www.freebase.com/"
TOPICS = ["colour", "size", "price", "maker", "owner", "weight", "length", "origin", "style", "age", "shape", "speed"]


@pytest.fixture
def data(tmp_path):
    """A folder as SimpleQuestions is downloaded, with a graph and names. Every subject has three relations."""
    folder = tmp_path / "SimpleQuestions_v2"
    folder.mkdir()
    facts, names, number = [], [], 0
    for split, count in [("train", 168), ("valid", 24), ("test", 48)]:
        lines = []
        for _ in range(count):
            topics = [TOPICS[(number + step) % len(TOPICS)] for step in range(3)]
            rows = [f"{PREFIX}m/0s{number}\t{PREFIX}shop/item/{topic}\t{PREFIX}m/0o1" for topic in topics]
            lines.append(f'{rows[0]}\tWhat is the {topics[0]} of "Zürich No. {number}"? \n')
            facts += [f"{row} {PREFIX}m/0o2\n" for row in rows]
            names.append(f'<fb:m.0s{number}>\t<fb:type.object.name>\t"zürich no {number}"\t.\n')
            number += 1
        (folder / f"annotated_fb_data_{split}.txt").write_text("".join(lines), "utf-8")
    (tmp_path / "freebase-FB2M.txt").write_text("".join(facts), "utf-8")
    (tmp_path / "names.txt").write_text("".join(names), "utf-8")
    return folder

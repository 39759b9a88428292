import csv

import pytest
from PIL import Image

from kbqa.workspace import Workspace
from tests.vision.solids import SCENE, draw, encoded

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


def ask(page, question):
    page.get_by_label("Your question").fill(question)
    page.keyboard.press("Enter")


def test_from_typing_to_feedback_with_nothing_fetched_elsewhere(server, page):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(server.url)
    page.get_by_label("Your question").fill("Who is the manager of the ber")
    expect(page.get_by_role("option")).to_contain_text("Berlin office")
    for key in ("ArrowDown", "Enter", "?", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#answer .single")).to_have_text("Ada Byron")
    expect(page.locator(".drawing .node > text")).to_have_text(["Berlin office", "Ada Byron", "manager"])

    question = "Who is the manager of the Berlin office?"
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == server.ask(question).json()["sparql"]

    page.get_by_role("button", name="Wrong").click()
    page.get_by_label("The right answer").fill("Grace Hopper")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved for the next training")).to_be_visible()
    with Workspace.open(server.directory) as workspace:
        assert [each[:3] for each in workspace.catalog.feedback()] == [
            (question, ["http://example.org/company/ada"], False),
            (question, ["Grace Hopper"], True),
        ]
    assert all(url.startswith(server.url) for url in fetched)


def test_examples_other_readings_and_going_back(server, page):
    page.goto(server.url)
    page.locator("#overview button").first.click()
    first = page.locator("#answer").inner_text()
    ask(page, "What is the birthplace of Kim Novak?")
    other = page.locator("#result button.reading", has_text="Seoul").or_(
        page.locator("#result button.reading", has_text="Prague")
    )
    city = other.first.locator(".outcome").inner_text()
    other.first.click()
    expect(page.locator("#answer .single")).to_have_text(city)
    expect(page.locator(".drawing")).to_contain_text(city)
    page.go_back()
    expect(page.locator("#answer")).to_have_text(first, use_inner_text=True)


def test_markup_stays_text_in_the_page_and_formulas_in_the_csv(server, page):
    page.goto(server.url)
    ask(page, "Who is the manager of the Oslo office?")
    expect(page.locator("#answer")).to_contain_text("<img src=x onerror=alert(1)>")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    header, *rows = csv.reader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert header == ["answer", "answer IRI"]
    assert ["'=SUM(1,2)", "http://example.org/company/formula"] in rows
    assert page.locator("main img").count() == 0

    ask(page, "<img src=y> melting point of tungsten?")
    expect(page.get_by_role("heading", name="No answer")).to_be_visible()
    assert page.locator("main img").count() == 0


def test_pasted_text_stays_text_and_is_shown_as_evidence_and_a_graph(reading_server, page):
    page.goto(reading_server.url)
    expect(page.locator("#overview")).to_contain_text("Tomas Lindqvist")
    page.get_by_role("button", name="Paste text").click()
    page.keyboard.insert_text("# `<img src=x>`\n\nThe key (`<img src=y>`) is kept by Ingrid.")
    page.get_by_label("Reasoner").select_option("cogqa")
    ask(page, "Who keeps the key?")
    expect(page.locator("#answer .single")).to_have_text("Ingrid")
    expect(page.locator("blockquote p")).to_have_text("The key (<img src=y>) is kept by Ingrid.")
    expect(page.locator("blockquote mark")).to_have_text("Ingrid")
    expect(page.locator(".attended li")).to_contain_text("kept by Ingrid")
    expect(page.locator(".cognitive .node > text")).to_have_text(["Who keeps the key?", "<img src=x>", "Ingrid"])
    assert (page.locator("main img").count(), page.get_by_role("button", name="Wrong").count()) == (0, 0)

    ask(page, "Who painted the key's portrait in 1850?")
    page.get_by_role("button", name="The best guess").click()
    expect(page.locator("#answer .badge.unsure")).to_be_visible()

    page.get_by_role("button", name="Leave out the text").click()
    page.get_by_label("Reasoner").select_option("")
    ask(page, "Who is the manager of the Berlin office?")
    expect(page.get_by_role("button", name="Wrong")).to_be_visible()


def test_a_dropped_picture_is_lit_where_each_step_looked(reading_server, page):
    page.goto(reading_server.url)
    holding = """(bytes) => {
        const dropped = new DataTransfer();
        dropped.items.add(new File([new Uint8Array(bytes)], "solids.jpg"));
        return dropped;
    }"""
    picture = list(encoded(draw(SCENE), "JPEG", quality=95))
    page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(holding, picture)})
    ask(page, "What color is the sphere?")
    expect(page.locator("#answer .single")).to_have_text("blue")
    panel = page.locator(".panels .picture").last
    expect(panel.locator("img")).to_have_js_property("naturalWidth", 480)
    frame, box = panel.locator("img").bounding_box(), panel.locator(".box").bounding_box()
    sides = (("x", "width"), ("y", "height"))
    centre = [(box[at] + box[size] / 2 - frame[at]) * 480 / frame["width"] for at, size in sides]
    assert centre == pytest.approx(SCENE["objects"][2]["pixel_coords"][:2], abs=12)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the steps").click()
    assert Image.open(download.value.path()).format == "PNG"

    page.locator("#files").set_input_files({"name": "cut.png", "mimeType": "image/png", "buffer": b"\x89PNG"})
    expect(page.locator("#attached li")).to_have_text("cut.png×")
    ask(page, "What color is the sphere?")
    expect(page.locator("#answer")).to_contain_text("is not a PNG, JPEG or WebP picture")

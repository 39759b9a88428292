import csv

import pytest

from kbqa.workspace import Workspace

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

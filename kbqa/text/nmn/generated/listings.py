"""Things that are listed by name or given by number, with questions that count them."""

from random import Random

from kbqa.text.nmn.generated.domains import plural
from kbqa.text.nmn.generated.writing import Page, capitalised, fill, people, places, spelt
from kbqa.text.nmn.language import DECLINE
from kbqa.text.nmn.lessons import Lesson

# A thing, what was done with it (as in the text and after "did"), and what its names are.
_LISTS = [
    entry.split("/")
    for entry in (
        "office/opened/open/sites", "shop/closed/close/sites", "plant/built/build/sites", "clinic/ran/run/sites",
        "school/founded/found/sites", "concert/gave/give/sites", "battle/won/win/sites", "museum/funded/fund/sites",
        "town/captured/capture/places", "country/visited/visit/places", "province/governed/govern/places",
        "island/mapped/map/places", "brand/acquired/acquire/places", "river/crossed/cross/places",
        "director/appointed/appoint/people", "student/taught/teach/people", "general/dismissed/dismiss/people",
        "singer/signed/sign/people", "partner/invited/invite/people", "daughter/had/have/people",
    )
]  # fmt: skip
_STOCK = (
    "[church|park|hospital|bridge|station|hotel|theatre|tower|gate|truck|laboratory|lawyer|nurse|horse|cannon|room]"
)


def listing(random: Random) -> list[Lesson]:
    page, asked = Page(), list[tuple[str, int, list[int]]]()
    subjects = [random.choice(people(random, 1)), fill(random, "the [company|army|group|council|charity|family]")]
    for thing, past, base, sort in random.sample(_LISTS, 3):
        subject, things, size = random.choice(subjects), plural(thing), random.randint(2, 6)
        names = people(random, size) if sort == "people" else places(random, size)
        stated = random.random() < 0.25
        starred = names if stated else [f"*{name}" for name in names]
        listed = fill(random, ", ".join(starred[:-1]) + f"[,||] and {starred[-1]}")
        if stated:
            told = f"{spelt(random, size)} *{things}[:|, namely|,] {listed}"
        elif sort == "sites":
            told = f"[|new ]{things} [in|at] {listed}"
        else:
            told = f"[the {things} {'of' * (sort == 'places')} {listed}|the following {things}: {listed}|{listed}]"
        sentence = f"[|In {random.randint(1500, 2020)}, |Later ]{subject} {past} {told}"
        sentence += f"[||, with the help of {people(random, 1)[0]}| before moving to {places(random, 1)[0]}]"
        marked = page.write(capitalised(fill(random, sentence)) + ". ")
        asked.append((f"How many {things} [did {subject} {base}|did {subject} {base}|are mentioned]?", size, marked))
    stock = list(dict.fromkeys(fill(random, _STOCK) for _ in range(3)))
    sizes, owner = random.sample([*range(2, 20), *random.sample(range(20, 400), 8)], len(stock)), places(random, 1)[0]
    items = [
        f"{spelt(random, size)} [|||old |large ]*{plural(thing)}" for thing, size in zip(stock, sizes, strict=True)
    ]
    listed = " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
    marked = page.write(fill(random, f"[{owner} [has|had|kept] {listed}|There were {listed} in {owner}]."))
    for thing, size, place in zip(stock, sizes, marked, strict=True):
        asked.append((f"How many {plural(thing)} [[does|did] {owner} have|are there[ in {owner}|]]?", size, [place]))
    share, where = random.randint(2, 98), f"in {places(random, 1)[0]}"
    page.write(fill(random, f" [About |Some |In all, ]{share}% of the {plural(stock[-1])} were {where}."))
    question = f"What [percentage|percent] of [the |]{plural(stock[-1])} were not {where}?"
    page.ask(fill(random, question), 100 - share, "hundred")
    for question, size, marked in asked:
        page.ask(fill(random, question), size, "count", {"find": [tuple((place,) for place in marked)]})
    question = f"[Does {owner} have [any|more than three] {plural(stock[0])}|Which {things} did {subject} {base}]?"
    page.ask(fill(random, question), "", DECLINE)
    return list(page.lessons.values())

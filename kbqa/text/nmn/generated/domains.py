"""What event logs are about. In a clause, {a} does something of size {n}, perhaps with {b}; a star marks the event."""

from typing import NamedTuple


class EventKind(NamedTuple):
    names: tuple[str, ...]  # singular; those that several kinds share name them all
    clause: str
    roles: tuple[tuple[str, str, str], ...]  # "a" or "b", and what that one did: as "who ...", and as "did he ..."
    sizes: range
    pair: str = ""  # two events at once, of the sizes {n} and {m}
    group: str = ""  # {k} events at once, of no stated size


class Domain(NamedTuple):
    kinds: tuple[EventKind, ...]
    periods: tuple[str, ...]
    stretches: dict[str, tuple[int, ...]]  # of periods
    whole: str
    unit: str
    extremes: tuple[str, str, str, str]  # the greatest, the least, greater and less
    agent: str
    titles: str  # before a name
    happened: str
    asides: str  # clauses that hold no event, though they look like it


_TD, _YARDS = "*[touchdown|touchdown|TD]", "[a|a|an] {n}-yard"
_MATCH = Domain(
    (
        EventKind(
            ("field goal", "field goal", "field goal", "kick"),
            f"{{a}} [[kicked|made|hit|nailed|got|booted|added|converted|getting|nailing|managed to get] {_YARDS} "
            f"*[field goal|field goal|field goal|FG]|[kicked|hit] a *field goal from {{n}} yards[ out|]"
            f"|[answered|responded] with {_YARDS} *field goal]",
            (("a", "[kicked|made|scored]", "[kick|make|score|have]"),),
            range(18, 58),
            pair="{a} [[nailed|got|kicked] a *{n}[-yard|] and a {m}-yard *field goal"
            "|[made|kicked|added] [two |]field goals [of|from] *{n} and *{m} yards]",
        ),
        EventKind(
            ("touchdown", "touchdown", "TD", "touchdown pass", "touchdown pass", "TD pass", "passing touchdown",
             "touchdown reception", "pass"),
            f"[{{a}} [completed|threw|completing|fired|tossed|made] {_YARDS} {_TD} [pass|pass|strike] to {{b}}"
            f"|{{a}} [found|hit|connected with|hooked up with] {{b}} [on|for|with] {_YARDS} {_TD}[ pass|]"
            f"|{{b}} [caught|catching|hauled in] {_YARDS} {_TD} [pass|reception|] from {{a}}"
            f"|{_YARDS} {_TD} pass from {{a}} to {{b}} [followed|tied the game|made it {{score}}]]",
            (("b", "[caught|scored]", "[catch|score]"), ("a", "threw", "throw")),
            range(1, 80),
        ),
        EventKind(
            ("touchdown", "touchdown", "TD", "touchdown run", "rushing touchdown", "TD run", "run"),
            f"{{a}} [[got|getting|scored on|had|made|answered with] {_YARDS} {_TD} run"
            f"|[ran|rushed|scrambled] {{n}} yards for a {_TD}|ran for {_YARDS} {_TD}"
            f"|*scored [on {_YARDS} run|from {{n}} yards out]]",
            (("a", "[scored|had]", "[score|have]"),),
            range(1, 45),
        ),
        EventKind(
            ("touchdown", "TD"),
            f"{{a}} [returned|returning] [a punt|a kickoff|an interception|a fumble] {{n}} yards for a {_TD}",
            (("a", "scored", "score"),),
            range(20, 104),
        ),
    ),
    ("the first quarter", "the second quarter", "the third quarter", "the fourth quarter"),
    {"the first half": (0, 1), "the second half": (2, 3), "the first two quarters": (0, 1)},
    "the game",
    "yards",
    ("longest", "shortest", "longer", "shorter"),
    "player",
    "[|||rookie |veteran |{team} ]",
    "[scored|made]",
    "[{a} had a {n}-yard [catch|run|gain] to set up the score|{a} [missed|was wide on] a {n}-yard field goal"
    " [attempt|try|]|{team} [led|trailed] {score}|{a} was sacked for a loss of {n} yards"
    "|{team} drove to the {n}-yard line|{a} was intercepted by {b}|{team} fell to {score}|{a} finished with"
    " {n} yards|{team} [took the lead|tried to rally|would respond]]",
)  # fmt: skip
_MONTHS = ("January", "February", "March", "April", "May", "June")
_QUARTERS: dict[str, tuple[int, ...]] = {"the first quarter": (0, 1, 2), "the second quarter": (3, 4, 5)}


def _dealings(unit: str, extremes: str, agent: str, happened: str, *kinds: str) -> tuple[Domain, Domain]:
    """A domain by months and one by years. A kind is "names: past/base verb", with commas between its names."""
    events = []
    for kind in kinds:
        names, verbs = kind.split(": ")
        noun, (past, base) = names.split(", ")[0], verbs.split("/")
        amount = f"{{n}} {unit}"
        events.append(
            EventKind(
                tuple(names.split(", ")),
                f"[{{a}} {past} [a|another|a new|a further] *{noun} [of {amount}"
                f"|[of|totalling] {amount} [for|with] {{b}}"
                f"|({amount})]|a *{noun} of {amount} [was {past} by|came from] {{a}}"
                f"|{{a}} {past} a {{n}}-{unit[:-1]} *{noun}"
                f"|{{a}} {past} a [single |]*{noun}, [which came to|of] {amount}]",
                (("a", past, base),),
                range(5, 950),
                pair=f"{{a}} {past} {plural(noun)} of *{{n}} and *{{m}} {unit}",
                group=f"{{a}} {past} {{k}} [||more |small ]*{plural(noun)}",
            )
        )
    asides = (
        "[{a} met {b}|{team} [employed|counted] {n} [people|members|staff]|the [price|index|rate] [rose|fell] by {n}%"
        "|little changed in {team}|{a} moved to {team}|a report of {n} pages was published|work went on as planned]"
    )
    most, least, more, less = extremes.split()
    rest = (unit, (most, least, more, less), agent, "[|||the {team} team's |Dr ]", happened, asides)
    years = ("1998", "2003", "2011", "2016", "2019")
    return Domain(tuple(events), _MONTHS, _QUARTERS, "the year", *rest), Domain(tuple(events), years, {}, "all", *rest)


def plural(noun: str) -> str:
    return (
        noun[:-1] + "ies"
        if noun[-2:] in ("ry", "ty", "ny")
        else noun + ("es" if noun.endswith(("s", "ch", "sh")) else "s")
    )


_SIZE, _LENGTH = "largest smallest larger smaller", "longest shortest longer shorter"
_OTHERS = (
    *_dealings("tonnes", "heaviest lightest heavier lighter", "supplier", "recorded", "shipment: delivered/deliver",
               "order: placed/place", "cargo: loaded/load"),
    *_dealings("euros", _SIZE, "person", "[made|recorded]", "donation: made/make", "grant: received/receive",
               "loan: repaid/repay", "fine: paid/pay"),
    *_dealings("miles", _LENGTH, "explorer", "[made|completed]", "voyage: completed/complete", "flight: made/make",
               "march: led/lead"),
    *_dealings("metres", _LENGTH, "engineer", "[built|finished]", "bridge: built/build", "tunnel: opened/open",
               "canal: designed/design", "wall: repaired/repair"),
    *_dealings("tons", "biggest smallest bigger smaller", "captain", "[reported|mentioned]", "ship: captured/capture",
               "frigate: launched/launch", "barge: lost/lose"),
    *_dealings("minutes", _LENGTH, "manager", "[reported|logged]", "outage: reported/report", "delay: caused/cause",
               "meeting: held/hold", "inspection: conducted/conduct"),
    *_dealings("acres", _SIZE, "owner", "[mentioned|listed]", "farm: bought/buy", "factory: opened/open",
               "estate: sold/sell", "park: founded/found"),
    *_dealings("pages", _LENGTH, "author", "[published|written]", "novel: published/publish",
               "essay: translated/translate", "play: edited/edit"),
)  # fmt: skip
DOMAINS = (*[_MATCH] * len(_OTHERS), *_OTHERS)

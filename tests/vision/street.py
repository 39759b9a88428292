"""GQA scenes for tests."""

from random import Random


def thing(name, x, attributes=(), relations=(), y=100):
    links = [{"name": relation, "object": target} for relation, target in relations]
    return {"name": name, "x": x, "y": y, "w": 80, "h": 120, "attributes": list(attributes), "relations": links}


def street():
    objects = {
        "1": thing("man", 20, ["tall"], [("wearing", "2"), ("holding", "3"), ("to the left of", "5")]),
        "2": thing("hat", 30, ["red"]),
        "3": thing("umbrella", 120, ["black", "open"]),
        "4": thing("dog", 380, ["brown"], [("lying on", "5")]),
        "5": thing("bench", 390, ["wood", "green"], [("to the right of", "1")], y=180),
        "6": thing("dog", 540, ["white"]),
    }
    return {"width": 640, "height": 480, "weather": "sunny", "objects": objects}


def random_scene(seed):
    random = Random(seed)
    person, worn, pet, seat = (
        random.choice(names)
        for names in (
            ("man", "woman", "boy"),
            ("hat", "coat", "scarf"),
            ("dog", "cat", "bird"),
            ("chair", "couch", "bed"),
        )
    )
    colours, places = random.sample(["red", "blue", "green", "white", "black"], 3), random.sample(range(0, 560, 110), 4)
    objects = {
        "1": thing(person, places[0], [random.choice(["standing", "sitting"])], [("wearing", "2")]),
        "2": thing(worn, places[1], colours[:1]),
        "3": thing(pet, places[2], [colours[1], random.choice(["small", "large"])], [("on", "4")]),
        "4": thing(seat, places[3], [colours[2], random.choice(["wood", "metal"])]),
    }
    return {"width": 640, "height": 480, "objects": objects}

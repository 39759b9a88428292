"""Small scenes in CLEVR's JSON, and a ray caster that draws their matte spheres and cubes as CLEVR's camera would."""

import io

import numpy as np
from PIL import Image

COLOURS = {
    "red": (150, 45, 42),
    "blue": (55, 80, 160),
    "green": (48, 105, 40),
    "yellow": (175, 160, 60),
    "purple": (125, 50, 150),
    "pink": (235, 130, 175),
}
CAMERA = np.array([0, -9.9, 5.34])
FORWARD, RIGHT, UP = np.array([0, 0.88, -0.475]), np.array([1.0, 0, 0]), np.array([0, 0.475, 0.88])
LIGHT = np.array([0.35, -0.55, 0.76])
FOCAL_LENGTH = 525
TURN = np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])  # of every cube


def scene_of(*objects):
    """Each object is its size, colour, material and shape in one text, then how far right and how far back it is."""
    listed = []
    for words, x, y in objects:
        entry = dict(zip(("size", "color", "material", "shape"), words.split(), strict=True))
        place = [x, y, 0.35 if entry["size"] == "small" else 0.7]
        across, up, depth = (float((place - CAMERA) @ axis) for axis in (RIGHT, UP, FORWARD))
        pixel = [240 + FOCAL_LENGTH * across / depth, 160 - FOCAL_LENGTH * up / depth, depth]
        listed.append(entry | {"3d_coords": place, "pixel_coords": pixel})
    directions = {"left": [-1, 0, 0], "right": [1, 0, 0], "front": [0, -1, 0], "behind": [0, 1, 0]}
    return {"objects": listed, "directions": directions}


def random_solids(random, colours=("red", "blue", "green", "yellow", "purple")):
    places = random.sample([(-2.5, -1.2), (-1.4, 2.6), (0.1, -2.3), (0.6, 0.4), (2.7, 1.5)], 4)
    choices = (("small", "large"), colours, ("rubber",), ("cube", "sphere"))
    return scene_of(*((" ".join(map(random.choice, choices)), x, y) for x, y in places))


SCENE = scene_of(
    ("large red rubber cube", -2.2, 0.4),
    ("small red rubber cube", -0.7, -2.2),
    ("large blue rubber sphere", 0.6, 1.6),
    ("small green rubber cube", 2.4, -0.8),
)


def draw(scene):
    x, y = np.meshgrid(np.arange(480) - 239.5, 159.5 - np.arange(320))
    rays = (FORWARD + (x[..., None] * RIGHT + y[..., None] * UP) / FOCAL_LENGTH).astype(np.float32)
    depth = -CAMERA[2] / rays[..., 2]
    floor = CAMERA + depth[..., None] * rays
    light = 104 + 45 * np.exp(-((floor[..., 0] - 1.5) ** 2 + (floor[..., 1] + 2) ** 2) / 30)
    for each in scene["objects"]:
        across, back, radius = each["3d_coords"]
        gaps = np.hypot(floor[..., 0] - across + radius / 2, floor[..., 1] - back - radius / 3)
        light *= 1 - 0.35 * np.exp(-((gaps / (1.4 * radius)) ** 4))
    pixels = light[..., None] * np.array([1.0, 0.99, 0.98])
    for each in scene["objects"]:
        hit = _hit_sphere if each["shape"] == "sphere" else _hit_cube
        distance, normals = hit(CAMERA - each["3d_coords"], rays, each["3d_coords"][2])
        nearer = distance < depth
        depth = np.where(nearer, distance, depth)
        pixels[nearer] = (0.5 + 0.55 * (normals[nearer] @ LIGHT).clip(0))[:, None] * COLOURS[each["color"]]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def encoded(image, format="PNG", **options):
    content = io.BytesIO()
    image.save(content, format, **options)
    return content.getvalue()


def _hit_sphere(origin, rays, radius):
    a, b = (rays**2).sum(-1), rays @ origin
    square = b**2 - a * (origin @ origin - radius**2)
    distance = (-b - np.sqrt(square.clip(0))) / a
    return np.where(square > 0, distance, np.inf), (origin + distance[..., None] * rays) / radius


def _hit_cube(origin, rays, radius):
    origin, rays = origin @ TURN, rays @ TURN + 1e-9
    entries, exits = ((side * radius * np.sign(rays) - origin) / rays for side in (-1, 1))
    distance = entries.max(-1)
    normals = -np.sign(rays) * (entries == distance[..., None])
    return np.where(distance < exits.min(-1), distance, np.inf), normals @ TURN.T

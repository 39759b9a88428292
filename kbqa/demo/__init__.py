"""A small real graph to try kbqa on: countries and their cities. `NOTICE` in this folder credits its sources."""

from pathlib import Path

DEMO_GRAPH = Path(__file__).with_name("world.ttl.gz")

DEMO_QUESTIONS = (
    "What is the capital of Australia?",
    "Which languages are spoken in Switzerland?",
    "How many countries border Brazil?",
    "What is the population of the capital of Kenya?",
    "Which country in Africa has the largest area?",
    "Which cities in Japan have a population over 2 million?",
)

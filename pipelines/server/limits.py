"""How much the server takes on."""

MAX_BODY_BYTES = 1 << 20
MAX_ASKING_BODY_BYTES = 32 << 20  # on the routes that take text and pictures; base64 makes a picture a third larger
MAX_JSON_VALUES = 1_000_000
MAX_HELD_BYTES = 128 << 20  # of all the large requests under way
SMALL_BODY_BYTES = 64 << 10  # always admitted, so that uploads cannot shut plain questions out
MAX_BODY_SECONDS = 30  # to send a request's body
SLOWEST_BYTES_PER_SECOND = 100_000  # at which a large body earns more time

MAX_IMAGE_BYTES = 20 << 20
MAX_TEXT_CHARACTERS = 1_000_000  # of one question's passages or files
MAX_PASSAGES = 10_000
MAX_FILES = 100
MAX_SCENE_BYTES = 1 << 20  # as a file
MAX_SCENE_DEPTH = 16

MAX_QUESTIONS_PER_REQUEST = 256
MAX_WAITING_QUESTIONS = 2048  # for the graph, and again for each reader
MAX_BATCH = 64
MAX_READING_BATCH = 8
MAX_SHARING_CHARACTERS = 10_000  # a question that brings more text, or a picture, is a batch of its own
MAX_NAMES = 50  # completions or found entities

DEFAULT_TIMEOUT_SECONDS = 30.0
MAX_TIMEOUT_SECONDS = 86_400
# Time enough for a shared batch to overrun, for its runaway question to overrun again alone, and for the others.
TIMEOUTS_PER_QUESTION = 3
LOADING_SECONDS = 1800  # to start a worker or load a reasoner, which the first time downloads its backbones
RELOAD_CHECK_SECONDS = 0.5

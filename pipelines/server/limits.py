"""How much the server takes on."""

MAX_BODY_BYTES = 1 << 20
MAX_BODY_SECONDS = 30  # to send a request's body
MAX_QUESTIONS_PER_REQUEST = 256
MAX_WAITING_QUESTIONS = 2048
MAX_BATCH = 64
MAX_NAMES = 50  # completions or found entities

DEFAULT_TIMEOUT_SECONDS = 30.0
MAX_TIMEOUT_SECONDS = 86_400
# Time enough for a shared batch to overrun, for its runaway question to overrun again alone, and for the others.
TIMEOUTS_PER_REQUEST = 3
WORKER_START_SECONDS = 600  # the first start may download the encoder
RELOAD_CHECK_SECONDS = 0.5

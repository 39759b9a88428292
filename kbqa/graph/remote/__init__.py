"""The parts of the endpoint client: credentials, HTTP, reading replies, batching and finding named graphs."""

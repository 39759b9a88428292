"""Stores behind one protocol, the schema learnt from them, and the term writer."""

"""Readers and writers of nets, comparisons, surveys, outcomes and queries."""

lazy from cpsolve.io.comparisons import read_comparisons, write_comparisons
lazy from cpsolve.io.formats.cpnet import parse_net, parse_outcome
lazy from cpsolve.io.formats.crisner import Query, read_query, write_query
lazy from cpsolve.io.nets import read_net, write_net
lazy from cpsolve.io.surveys.items import read_outcomes

__all__ = [
    "Query",
    "parse_net",
    "parse_outcome",
    "read_comparisons",
    "read_net",
    "read_outcomes",
    "read_query",
    "write_comparisons",
    "write_net",
    "write_query",
]

"""The code that `verify` trusts. It imports no solver, template or search. docs/certificates.md has the proofs."""

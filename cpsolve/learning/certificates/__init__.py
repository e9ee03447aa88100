"""Certificates of inconsistency. `checker` is trusted; the other modules only search for a certificate."""

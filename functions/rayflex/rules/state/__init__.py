"""Bringing a cluster's ledger up to date with what was read, and with what was done."""

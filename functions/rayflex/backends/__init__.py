"""The store, the bus and the timers: Firestore, Pub/Sub and Cloud Tasks; or SQLite.

Each imports its client at first use. Every call is over when it returns, since a function's CPU
stops with its answer.
"""

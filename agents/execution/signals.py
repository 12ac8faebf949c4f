"""How a later step follows an execution. All are sent inside the ledger's transaction."""

from django.dispatch import Signal

# Sent with `execution` and `items` when their receipts have been committed.
receipts_committed = Signal()
# Sent with `execution` and `actor`. A receiver returns True if it had work of its own to stop.
cancelled_by_a_person = Signal()
# Sent with `execution`, once, when every item has its outcome.
execution_finished = Signal()

from django.dispatch import Signal

# Sent with `proposal_id`, inside the transaction that decides it or finishes its execution.
proposal_moved_on = Signal()

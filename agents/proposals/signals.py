from django.dispatch import Signal

# Sent with `proposal_id`, inside the transaction that decides it or finishes its execution.
proposal_moved_on = Signal()
# Sent with `proposal`, inside the transaction that saves it.
proposal_made = Signal()
# Sent with `proposal_id`, inside the transaction in which a standing approval or the returns policy
# has had its turn at the proposal. It may have been decided by then.
proposal_judged = Signal()

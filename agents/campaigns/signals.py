from django.dispatch import Signal

# Sent with `proposal_id`, in the transaction that ends the scheduled run which proposed the send.
send_proposed_on_schedule = Signal()

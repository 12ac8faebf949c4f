from django.dispatch import Signal

# Sent with `proposal_id`, inside the transaction in which a claim stops being work to do by hand.
shop_task_done = Signal()

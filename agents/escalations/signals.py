from django.dispatch import Signal

# Sent with `escalation`, inside the transaction that opens or resolves it.
escalation_changed = Signal()

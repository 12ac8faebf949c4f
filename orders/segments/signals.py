from django.dispatch import Signal

# Sent with `segment`, under the audit lock. A receiver that still needs the segment refuses.
archiving = Signal()

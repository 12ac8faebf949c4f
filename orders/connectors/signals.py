from django.dispatch import Signal

# Sent with `connection` when there may be something new to read: its settings were saved, or an
# action has changed an order in the other system.
sync_wanted = Signal()
# Sent with `connection`, inside the transaction that pauses it.
connection_paused = Signal()

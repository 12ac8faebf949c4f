from django.dispatch import Signal

# Sent with `store_ids`, inside the transaction that linked or unlinked some of their records.
links_changed = Signal()

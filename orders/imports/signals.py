from django.dispatch import Signal

# Sent with `store_ids`, outside any transaction, once an import or a replay has finished.
rows_loaded = Signal()

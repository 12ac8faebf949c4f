from django.dispatch import Signal

# Sent with `store_ids`, outside any transaction, once an import, a replay or a revert has finished.
rows_loaded = Signal()

# Sent with `store_id` and `names`, the order ids of a file. The answer is a list of pairs: a name,
# and the stored number of a synced order that it may stand for.
synced_numbers_wanted = Signal()

from django.dispatch import Signal

# Sent with `store_ids`, outside any transaction, once a sync has read its shop to the end. Even
# with no new rows, the data may now run to a later day, or orders may have been removed.
shop_synced = Signal()
# Sent with `sync`, inside the transaction that stores the failure. See `outages.py` for how often.
sync_failed = Signal()

"""How a mailbox or a help desk follows a conversation. Both are sent inside its transaction."""

from django.dispatch import Signal

# Sent with `message` for every reply. `in_answer_to` is the shopper's message if this is its
# immediate answer, and None for a person's reply or a later outcome.
reply_written = Signal()
# Sent with `conversation`.
status_changed = Signal()

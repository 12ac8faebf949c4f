from tests.support.connections import receiver

__all__ = ["receiver"]

"""Counterfoil: orders, customers, and what is worked out from them."""

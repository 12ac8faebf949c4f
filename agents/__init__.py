"""Counterfoil: proposals, their execution, and the agent that makes them."""

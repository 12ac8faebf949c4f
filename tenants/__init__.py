"""Counterfoil: tenants, access, the audit log and jobs."""

from tenants.base import scope


def no_scope():
    """Leaves the test's tenant, so that code starts as it does in a request or a worker."""
    return scope._enter(None)

"""Every view is synchronous, so Django runs on a bounded pool of threads.

Django's own ASGI handler would start a thread and a database connection for each request, and
would buffer a whole download in memory.
"""

from a2wsgi import WSGIMiddleware

from portal import wsgi

application = WSGIMiddleware(wsgi.application, workers=16)  # type: ignore[arg-type]

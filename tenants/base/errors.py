def causes(error: BaseException | None) -> list[BaseException]:
    """Returns the error, followed by the errors that led to it."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain

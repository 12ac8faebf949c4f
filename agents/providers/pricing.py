"""What a call costs, in millionths of a US dollar."""

import math

import genai_prices

from agents.providers.config import Config


def price_of(
    config: Config, read: int, written: int, cache_read: int = 0, cache_written: int = 0
) -> int | None:
    """The tokens `read` include those that came from the cache or went into it."""
    if price := config.price:
        return math.ceil(
            price.input * (read - cache_read - cache_written)
            + price.output * written
            + price.cache_read * cache_read
            + price.cache_write * cache_written
        )
    if config.provider == "compatible":
        return None  # The model's name does not tell us what this server charges.
    usage = genai_prices.Usage(
        input_tokens=read,
        output_tokens=written,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_written,
    )
    try:
        found = genai_prices.calc_price(usage, config.model, provider_id=config.provider)
    except LookupError:
        return None
    return math.ceil(found.total_price * 1_000_000)

"""The forecast's limits and the meaning of its figures. This loads without NumPy or SciPy."""

# Raise this whenever the same orders would give another forecast. Stored ones are then made anew.
VERSION = "forecast/1"

DEFAULT_DAYS = 90
MAX_DAYS = 3650
# A store needs this many customers from at least this many days ago, and this many repeat buyers.
MIN_CUSTOMERS = 30
MIN_DAYS = 56
MIN_REPEATERS = 10
# Revenue at risk looks back over this many days.
AT_RISK_DAYS = 365

FORECAST = (
    "What the customers who have already purchased are expected to do next. New customers and "
    "guests are not in it. Several purchases on one day count as one, and spend is after refunds."
)
OVERDUE = (
    "The days since a customer's last purchase, less their own average gap between purchases. "
    "For a one-time buyer, the gap is the store's median time to a second purchase."
)
AT_RISK = (
    f"What each overdue customer spent in the last {AT_RISK_DAYS} days, times the chance that they "
    "make no purchase in the days that are forecast."
)
BACKTEST = (
    "The latest period is held back, and forecast from what was known before it. The plain rule "
    "says that each customer does as in the period before. The forecast beats the rule if its "
    "error in each customer's purchases is smaller, and it tells buyers from the rest no worse."
)
SCORES = (
    "RMSE is the root of the mean squared error in each customer's purchases. AUC is how often "
    "someone who purchased was ranked above someone who did not: 0.5 is a guess, and 1 is perfect."
)

"""Splink's unsupervised matching of one customer file.

python benchmarks/splink_rival.py CUSTOMERS.csv PAIRS.csv
"""

import sys

import duckdb
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

# Blocks on one field suit 5,000 records, and would make a hundred million pairs of 100,000.
SMALL = 20_000


def main(source: str, target: str) -> None:
    database = duckdb.connect()
    database.execute(
        "CREATE TABLE people AS SELECT * FROM read_csv(?, all_varchar = true)", [source]
    )
    people = database.table("people")
    comparisons = [
        cl.NameComparison("first_name"),
        cl.NameComparison("last_name"),
        cl.JaroWinklerAtThresholds("address"),
        cl.DamerauLevenshteinAtThresholds("postcode", 1).configure(term_frequency_adjustments=True),
    ]
    name, home = ("first_name", "last_name"), ("address", "postcode")
    if len(people) <= SMALL:
        blocks = [(field,) for field in (*name, *home, "city")]
    else:
        blocks = [name, home, ("last_name", "postcode"), ("first_name", "postcode")]
    rules = [block_on(*fields) for fields in blocks]
    if "email" in people.columns:
        # What its user would do first: one spelling of each contact, and no till.
        database.execute(
            r"""UPDATE people SET phone = right(regexp_replace(phone, '\D', '', 'g'), 10),
                email = nullif(regexp_replace(email, '\+.*@', '@'), 'till@shop.example')"""
        )
        comparisons += [cl.EmailComparison("email"), cl.LevenshteinAtThresholds("phone", 1)]
        rules += [block_on("email"), block_on("phone")]
        training = [name, ("email",)]
    else:
        # Splink takes fields to be independent. In FEBRL these are, but a real town follows
        # from its postcode, and with them its precision on the invented shoppers collapses.
        comparisons += [
            cl.JaroWinklerAtThresholds("address2"),
            cl.JaroWinklerAtThresholds("city").configure(term_frequency_adjustments=True),
            cl.ExactMatch("region").configure(term_frequency_adjustments=True),
        ]
        training = [name, home]

    settings = SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="customer_id",
        comparisons=comparisons,
        blocking_rules_to_generate_predictions=rules,
    )
    linker = Linker(DuckDBAPI(database).register("people"), settings, log_level="ERROR")
    linker.training.estimate_probability_two_random_records_match(
        [block_on(*name, "postcode"), block_on("last_name", *home)], recall=0.7
    )
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for fields in training:
        linker.training.estimate_parameters_using_expectation_maximisation(block_on(*fields))
    found = linker.inference.predict(threshold_match_probability=0.5).physical_name
    database.sql(f"SELECT customer_id_l, customer_id_r FROM {found}").write_csv(target)


if __name__ == "__main__":
    main(*sys.argv[1:])

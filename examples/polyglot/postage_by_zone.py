"""One plan with SQL on PostgreSQL, a Python function and a Go function. plan.json is the same as JSON.

In this folder, with URL that of an empty database:

    go build -o postage .
    dalang sql -q setup.sql -a pg=URL
    python postage_by_zone.py URL        # or: dalang run plan.json -c workers.toml -a pg=URL
"""

import sys

from weights import WEIGHED, weigh

import dalang
from dalang import col


def postage_by_zone(context: dalang.Context) -> dalang.Table:
    march = context.sql(
        "SELECT zone, weight FROM pg.parcels ANTI JOIN pg.refunds ON id = parcel_id WHERE sent >= '2025-03-01'"
    ).hint(platforms=["pg"])
    weighed = march.map_batches(weigh, schema=WEIGHED)
    priced = weighed.apply("worker", context.table("pg.tariffs"), worker="go", function="price", step_grams=500)
    return priced.group_by("zone").aggregate(grams=col("grams").sum(), postage=col("postage").sum()).sort("zone")


if __name__ == "__main__":
    with dalang.Context(attach={"pg": sys.argv[1]}, config="workers.toml") as context:
        postage_by_zone(context).print()
        if report := context.last_report:
            for stage in report.stages:
                print(f"{stage.platform}: {', '.join(stage.chains or stage.operators)}")

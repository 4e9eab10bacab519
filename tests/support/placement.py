"""Questions about where work ran. `plan` is the JSON of `--stats` or of `explain`."""

_HANDING_ON = (["loop"], ["variable"], ["held"])


def platforms(plan):
    """Those that computed something. Loops, their variables and held rows only hand rows on, in the process."""
    return {stage["platform"] for stage in plan["stages"] if stage["operators"] not in _HANDING_ON}


def operators_on(plan, platform):
    return {name for stage in plan["stages"] if stage["platform"] == platform for name in stage["operators"]}


def platforms_running(plan, operator):
    return {stage["platform"] for stage in plan["stages"] if operator in stage["operators"]}


def transfers_to(plan, platform):
    return [transfer for transfer in plan["transfers"] if transfer["to"] == platform]


def channels_to(plan, platform):
    return {transfer["channel"] for transfer in transfers_to(plan, platform)}

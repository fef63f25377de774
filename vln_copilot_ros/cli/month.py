"""Simulate a month of requests in houses that change.

People walk about, doors shut, furniture is moved, and the localiser drifts and closes loops. Each
morning a new agent starts on the stored map. It needs no ROS.
"""

from argparse import ArgumentParser, Namespace

from vln_copilot_ros import __version__
from vln_copilot_ros.benchmarks.house._month.records import MonthSettings, Routine
from vln_copilot_ros.benchmarks.house._month.report import by_week, describe, sum_up
from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.files import make_folder, run_folder, validate, write_json
from vln_copilot_ros.core.settings import CaptionSettings, HouseSettings
from vln_copilot_ros.profiles.layers import house_parameters, with_copilot, with_recorder
from vln_copilot_ros.profiles.parameters import check_all, check_parameters


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("houses", nargs="+", metavar="SEED", help="the houses, one after another")
    add_options(parser, MonthSettings, "the month")
    parser.add_argument(
        "--params-file", default="", metavar="FILE", help="a ROS parameter file for the robot"
    )


def run(arguments: Namespace) -> None:
    month = read_options(arguments, MonthSettings)
    routine = read_options(arguments, Routine)
    seeds = [validate({"house": seed}, HouseSettings, "").house for seed in arguments.houses]
    parameters = house_parameters(routine.sensors, arguments.params_file, robot=routine.robot)
    parameters = with_recorder(with_copilot(parameters), False)
    check_all(parameters)
    require_extra("demo", "a simulated month")
    from vln_copilot_ros.benchmarks.house._month.days import Home
    from vln_copilot_ros.perception.observer import Observer

    out = month.out or run_folder("month")
    make_folder(out)
    print(f"The days go to {out}. To resume, give that as --out.", flush=True)
    observer = Observer(check_parameters(parameters["captioner"], CaptionSettings))
    days = []
    for seed in dict.fromkeys(seeds):
        home = Home(seed, routine, parameters, observer, out / f"house-{seed}")
        for day in home.live(month.days):
            days.append(day)
            print(f"house {seed}, day {day.number}: {describe(sum_up([day]))}", flush=True)
    weeks = by_week(days)
    source = {"package": f"vln_copilot_ros {__version__}", "houses": seeds, "days": month.days}
    write_json(out / "month.json", weeks | {"produced_by": source | routine.model_dump()})
    print("".join(f"\n{name}: {describe(figures)}" for name, figures in weeks.items()))

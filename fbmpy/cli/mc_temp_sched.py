"""mc-temp-sched: set or show the schedule for annealing and tempering."""

from fbmpy.cli.options import fbm_command, print_lines
from fbmpy.cli.usage import split_log
from fbmpy.log import Log, LogWriter
from fbmpy.report.operations import schedule_lines
from fbmpy.run.stored.recipes import load_schedule, store_schedule
from fbmpy.spec.schedule import Schedule


@fbm_command("LOG [INVERSE-TEMPERATURE[@BIAS][:[+]N]... | -]")
def command(words: list[str]) -> None:
    """Set the stages by which annealing and tempering let the data count, or show them.

    mc-spec's AIS, sim-temp and temp-trans use these powers of the likelihood: at 0 the data are
    ignored, and at 1 they count in full. Each is at least 0 and below 1, or is written
    /TEMPERATURE; a final 1 is added, and - gives only that. :N makes a geometric series of N values
    that leads up to the next one, and :+N an arithmetic series. sim-temp adds BIAS (0) to the
    energy at that temperature.

    \b
    Example:
      mc-temp-sched log 1e-6:499 0.05:500
    """
    path, rest = split_log(words)
    if rest:
        schedule = Schedule.parse(rest)
        with LogWriter(path) as writer:
            store_schedule(writer, schedule)
    else:
        with Log(path) as log:
            print_lines(schedule_lines(load_schedule(log)))

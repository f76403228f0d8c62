"""mc-temp-filter: copy only the iterations at one temperature."""

from fbmpy.cli.options import chain_option, fbm_command
from fbmpy.cli.usage import usage_error
from fbmpy.errors import note
from fbmpy.log import Log
from fbmpy.run.editing.temperature_filter import filter_by_temperature
from fbmpy.spec.numbers import parse_whole


@fbm_command("[[-]INDEX] LOG NEW-LOG")
@chain_option
def command(words: list[str], chain: int | None) -> None:
    """Copy to a new log the iterations that sim-temp or AIS left at one temperature.

    INDEX is its place in the schedule of mc-temp-sched. The default is the last, where the
    temperature is 1 and the data count in full. A minus sign keeps those at index 0, the hottest,
    as well. Each chain's copies are numbered from 1. The number of tours, from the hottest
    temperature back to 1, goes to standard error.

    \b
    Example:
      mc-temp-filter log cold.h5
    """
    if len(words) not in (2, 3):
        raise usage_error()
    *chosen, source, target = words
    index = parse_whole(chosen[0].removeprefix("-"), "the temperature index") if chosen else None
    with_hottest = bool(chosen) and chosen[0].startswith("-")
    with Log(source) as log:
        tours = filter_by_temperature(log, target, index, with_hottest, chain)
    note(f"Number of tours to highest temperature and back: {tours}")
